"""Text as search terms, in any script. Postgres and Qdrant store these, so changing them takes a migration."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import chain

import Stemmer


def vocabulary(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


STOP_WORDS = vocabulary(
    """a about above after again all also am an and any are as at be because been before being below between both but
    by can cannot could d did didn do does doesn doing don down during each few for from further had hadn has hasn have
    haven having he her here hers herself him himself his how i if in into is isn it its itself just ll m me might more
    most must my myself no nor not of off on once only or other our ours ourselves out over own re s same shall she
    should shouldn so some such t than that the their theirs them themselves then there these they this those through
    to too under until up us ve very was wasn we were weren what when where which while who whom whose why will with
    would wouldn you your yours yourself yourselves aren couldn"""
)
# Forms that a stemmer cannot bring together. "What did she buy?" must find "I bought".
_BASE_FORMS = dict(
    pair.split(":")
    for pair in vocabulary(
        """ate:eat eaten:eat began:begin begun:begin bought:buy broke:break broken:break brought:bring built:build
        came:come caught:catch chose:choose chosen:choose drank:drink drew:draw drawn:draw drove:drive driven:drive
        felt:feel flew:fly flown:fly found:find gave:give given:give went:go gone:go goes:go got:get gotten:get
        grew:grow grown:grow heard:hear held:hold kept:keep left:leave lost:lose made:make met:meet paid:pay ran:run
        rode:ride said:say sang:sing saw:see seen:see sent:send slept:sleep sold:sell spent:spend spoke:speak swam:swim
        taught:teach thought:think told:tell took:take taken:take won:win wore:wear wrote:write written:write
        children:child kid:child kids:child mom:mother mum:mother dad:father favourite:favorite fav:favorite
        fave:favorite film:movie films:movie"""
    )
)

_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
# Scripts that put no space between words, or that join endings on: Thai, Lao, Burmese, Khmer, kana and Hangul.
_UNSPACED = f"{_HAN}\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3\u3041-\u30fa\u30fc\uac00-\ud7af"
# `\w` leaves out combining marks, which would cut Hindi or Tamil words at every vowel.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_WORD = f"(?:[^\\W_{_UNSPACED}]++|[{_MARKS}]++)+"
_TOKEN = re.compile(f"[{_UNSPACED}]++|{_WORD}(?:[-_.@/:+]{_WORD})*(?:#|\\+\\+)?")
_ASCII_TOKEN = re.compile(r"[a-z0-9]++(?:[-_.@/:+][a-z0-9]++)*(?:#|\+\+)?")
_JOINERS = re.compile(r"[-_.@/:+#]+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_IS_HAN = re.compile(f"[{_HAN}]")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_LONGEST = 100
_LONGEST_REMEMBERED = 32
_FRAME = "im ive user live move work like love hate use get name call really now actually btw diagnosed prefer"


def terms(text: str) -> list[str]:
    """Stemmed words without stop words. An identifier such as `ERR-4417` gives itself and its parts."""
    if text.isascii():
        return list(chain.from_iterable(map(_word_terms, words(text))))
    return [term for word in words(text) for term in (_pairs(word) if _IS_UNSPACED.match(word) else _word_terms(word))]


def terms_of_each(texts: Iterable[str]) -> list[list[str]]:
    """The same for many texts, which share most of their words."""
    of_word = cache(terms)
    return [list(chain.from_iterable(map(of_word, text.split()))) for text in texts]


def stems(text: str) -> set[str]:
    """The terms, cut short enough for "allergic" to meet "allergy"."""
    return {term[:5] if term.isalpha() else term for term in terms(text)}


def content_stems(text: str) -> set[str]:
    """A statement's stems, without those of words such as "live" and "like", which a rewording may not have."""
    return stems(text) - stems(_FRAME)


def words(text: str) -> list[str]:
    """Lower-case words, unstemmed and with none left out."""
    if text.isascii():
        return _ASCII_TOKEN.findall(text.lower())
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())


def _word_terms(token: str) -> tuple[str, ...]:
    return _remembered(token) if len(token) <= _LONGEST_REMEMBERED else _analysed(token)


def _analysed(token: str) -> tuple[str, ...]:
    plain = token if token.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFD", token))
    parts = _JOINERS.split(plain)
    bases = [_BASE_FORMS.get(part, part[:_LONGEST]) for part in parts if part and part not in STOP_WORDS]
    # A stemmer keeps state, so threads cannot share one. Making it costs about as much as using it.
    stems = Stemmer.Stemmer("english", 0).stemWords(bases)
    return (plain[:_LONGEST], *stems) if len(parts) > 1 else tuple(stems)


_remembered = lru_cache(maxsize=50_000)(_analysed)


def _pairs(run: str) -> list[str]:
    """Overlapping pairs of characters stand in for words. A Han character is also a word by itself."""
    pairs = [run[start : start + 2] for start in range(len(run) - 1)]
    return [*pairs, *_IS_HAN.findall(run)] or [run]
