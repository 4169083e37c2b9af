"""The fitted numbers. `python benchmarks/fit.py DATA --write` rewrites this file."""

WEIGHTS = {
    "meaning": 0.15,
    "meaning_rank": 0.46,
    "keywords": 1.24,
    "coverage": 2.13,
    "advice_meaning": 0.43,
    "advice_keywords": -1.02,
    "personal": 1.05,
    "preference": 2.13,
    "experience": 0.31,
    "tells_when": 1.32,
    "tells_amount": 1.17,
    "asks": -0.37,
    "echo": -6.0,
    "length": -0.59,
    "speaker": 2.62,
    "assistant": -2.29,
    "assistant_asked_for": 3.50,
    "date": 4.30,
    "opening": 0.92,
    "answer": 1.57,
    "continuation": 2.57,
    "nearby": 1.04,
    "session": 1.50,
}
BASELINE = -10.82

GATE = {
    "meaning": 0.87,
    "coverage": 4.32,
    "preference": 1.25,
    "date": 4.63,
    "length": -0.70,
    "assistant": -2.27,
    "assistant_asked_for": 2.19,
    "asks": -1.44,
    "known_words": -0.09,
    "advice": -0.19,
    "size": -0.63,
    "baseline": -2.31,
}
