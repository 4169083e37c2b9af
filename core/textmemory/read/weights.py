"""The fitted numbers. `python benchmarks/fit.py DATA --write` rewrites this file."""

WEIGHTS = {
    "meaning": 0.13,
    "meaning_rank": 0.49,
    "keywords": 1.36,
    "coverage": 2.01,
    "advice_meaning": 0.47,
    "advice_keywords": -1.04,
    "personal": 1.16,
    "preference": 2.23,
    "experience": 0.29,
    "tells_when": 1.26,
    "tells_amount": 1.22,
    "asks": -0.33,
    "length": -0.60,
    "speaker": 2.62,
    "assistant": -2.22,
    "assistant_asked_for": 3.63,
    "date": 4.39,
    "opening": 0.92,
    "answer": 1.54,
    "continuation": 2.52,
    "nearby": 1.11,
    "session": 1.42,
}
BASELINE = -10.92

GATE = {
    "meaning": 0.81,
    "coverage": 3.82,
    "preference": 1.38,
    "date": 5.00,
    "length": -0.78,
    "assistant": -2.37,
    "assistant_asked_for": 1.90,
    "asks": -1.51,
    "known_words": 2.11,
    "advice": -0.41,
    "size": -0.92,
    "baseline": -2.36,
}
