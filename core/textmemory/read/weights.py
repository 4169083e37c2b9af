"""The fitted numbers. `python benchmarks/fit.py DATA --write` rewrites this file."""

WEIGHTS = {
    "meaning": 0.14,
    "meaning_rank": 0.46,
    "keywords": 1.31,
    "coverage": 2.01,
    "advice_meaning": 0.45,
    "advice_keywords": -1.00,
    "personal": 1.17,
    "preference": 2.23,
    "experience": 0.28,
    "tells_when": 1.26,
    "tells_amount": 1.17,
    "asks": -0.33,
    "length": -0.61,
    "speaker": 2.62,
    "assistant": -2.19,
    "assistant_asked_for": 3.72,
    "date": 4.34,
    "opening": 0.92,
    "answer": 1.52,
    "continuation": 2.47,
    "nearby": 1.06,
    "session": 1.45,
}
BASELINE = -10.88

GATE = {
    "meaning": 0.87,
    "coverage": 4.35,
    "preference": 1.22,
    "date": 4.64,
    "length": -0.69,
    "assistant": -2.29,
    "assistant_asked_for": 2.19,
    "asks": -1.46,
    "known_words": -0.11,
    "advice": -0.17,
    "size": -0.63,
    "baseline": -2.30,
}
