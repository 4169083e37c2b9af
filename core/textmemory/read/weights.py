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
    "meaning": 0.82,
    "coverage": 3.61,
    "preference": 1.34,
    "date": 4.75,
    "length": -0.70,
    "assistant": -2.64,
    "asks": -1.40,
    "assistant_asked_for": 0,
    "known_words": 2.19,
    "advice": -0.39,
    "size": -0.93,
    "baseline": -2.42,
}
