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
    "echo": -6.00,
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
BASELINE = -5.50

GATE = {
    "meaning": 0.71,
    "coverage": 2.87,
    "preference": 1.94,
    "date": 2.76,
    "length": -0.93,
    "assistant": -0.75,
    "assistant_asked_for": 0.38,
    "only_asks": -0.41,
    "known_words": 1.75,
    "advice": -0.73,
    "size": -0.60,
    "baseline": -2.85,
}
