"""The words for dates in eight languages, rewritten as the English ones that `dates` reads."""

import re
import unicodedata
from functools import lru_cache

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905

# Without accents. After the English come German, Spanish, French, Portuguese and Italian.
_WORDS = {
    "january": "jan januar janner enero janvier janeiro gennaio",
    "february": "feb februar febrero fevrier fevereiro febbraio",
    "march": "marz maerz marzo mars marco",
    "april": "apr abril avril aprile",
    "may": "mai mayo maio maggio",
    "june": "jun juni junio juin junho giugno",
    "july": "jul juli julio juillet julho luglio",
    "august": "aug agosto aout",
    "september": "sep sept septiembre septembre setembro settembre",
    "october": "oct okt oktober octubre octobre outubro ottobre",
    "november": "nov noviembre novembre novembro",
    "december": "dec dezember diciembre decembre dezembro dicembre",
    "monday": "montag lunes lundi segunda_feira lunedi",
    "tuesday": "tue tues dienstag martes mardi terca_feira terca martedi",
    "wednesday": "weds mittwoch miercoles mercredi quarta_feira mercoledi",
    "thursday": "thu thur thurs donnerstag jueves jeudi quinta_feira giovedi",
    "friday": "fri freitag viernes vendredi sexta_feira sexta venerdi",
    "saturday": "samstag sabado samedi sabato",
    "sunday": "sonntag domingo dimanche domenica",
    "every monday": "montags los_lunes lundis segundas",
    "every tuesday": "dienstags los_martes mardis tercas",
    "every wednesday": "mittwochs los_miercoles mercredis quartas",
    "every thursday": "donnerstags los_jueves jeudis quintas",
    "every friday": "freitags los_viernes vendredis sextas",
    "every saturday": "samstags sabados samedis",
    "every sunday": "sonntags domingos dimanches",
    "today": "tonight tonite earlier_today heute heute_morgen hoy esta_manana esta_noche aujourd_hui ce_soir hoje oggi "
    "stasera this_morning this_afternoon this_evening earlier_in_the_morning earlier_this_morning",
    "tomorrow": "tmrw tmr morgen manana demain amanha domani",
    "yesterday": "last_night gestern ayer anoche hier ontem ieri",
    "in 2 day": "day_after_tomorrow ubermorgen pasado_manana apres_demain depois_de_amanha dopodomani",
    "2 day ago": "day_before_yesterday vorgestern anteayer avant_hier anteontem",
    "at some time": "guten_morgen am_morgen jeden_morgen la_manana",
    "day": "days tag tage tagen dia dias jour jours giorno giorni",
    "week": "weeks wk wks woche wochen semana semanas semaine semaines settimana settimane",
    "weekend": "wochenende fin_de_semana finde week_end fim_de_semana fine_settimana",
    "month": "months monat monaten mes meses mois mese mesi",
    "year": "years jahr jahren ano anos annee anno anni",
    "session": "sessions chat chats conversation conversations discussion discussions talk gesprach unterhaltung "
    "sitzung conversacion charla sesion conversa sessao conversazione sessione",
    "next": "coming nachste nachsten nachster nachstes kommende kommenden proximo proxima prochain prochaine que_viene "
    "que_vem prossimo prossima",
    "last": "letzte letzten letzter letztes vergangene pasado pasada dernier derniere passado passada scorso scorsa",
    "past": "previous",
    "this": "diese diesen dieser dieses este esta ce cette neste nesta essa esse questo questa",
    "in": "im en em dans tra fra daqui_a dentro_de",
    "since": "seit desde depuis",
    "before": "vor hace il_y_a ha",
    "ago": "fa atras",
    "to": "through thru until till til bis bis_zum hasta hasta_el al au ate",
    "every": "each jeden jede cada chaque tous_les todo toda todos_los ogni",
    "2": "a_couple_of couple_of zwei dos deux dois duas",
    "3": "a_few few drei tres trois tre",
    "1": "einer einem una uma une",
    "1st": "ersten erstes primera primer premiere premier primeira 1er",
    "2nd": "zweiten zweites deuxieme seconda",
    "3rd": "dritten drittes tercera troisieme terceira terza",
}
_CARDINALS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_CARDINALS += " seventeen eighteen nineteen twenty"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth"
_ORDINALS += " fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
_ENGLISH = {word.replace("_", " "): english for english, words in _WORDS.items() for word in words.split()}
_ENGLISH |= {word: str(number) for number, word in enumerate(_CARDINALS.split(), 1)}
_ENGLISH |= {word: f"{number}th" for number, word in enumerate(_ORDINALS.split(), 1)}
_ENGLISH |= {f"twenty {word}": f"2{number}th" for number, word in enumerate(_ORDINALS.split()[:9], 1)}
_ENGLISH |= {"thirtieth": "30th", "thirty first": "31th"}
_PHRASES = "|".join(sorted((words.replace(" ", "[ '’-]") for words in _ENGLISH if " " in words), key=len, reverse=True))
_WORD = re.compile(rf"\b(?:(?:{_PHRASES})\b|1er|[a-z]+)")
_SPACED = str.maketrans("'’-", "   ")
_DAY_NUMBER = re.compile(r"\b(?:dia|giorno)(?= \d)")  # "dia 3" is a date, as "el 3" is and "day 3" is not
_GERMAN = re.compile(r"\b(?:ich|und|ist|das|nicht|wir|bin|ein|mit|auch)\b")  # in which "hier" means "here"

_HAN_DIGITS = {digit: value for value, digit in enumerate("一二三四五六七八九", 1)} | {"两": 2}
_HAN_NUMBER = re.compile("([一二两三四五六七八九]?)(十?)([一二三四五六七八九]?)(?=[月日号號天周週个ヶか年次回])")
_HAN = {
    "今天|今日|今晚|今夜|今朝": "today",
    "明後日|あさって|后天|後天": "in 2 day",
    "一昨日|おととい|前天": "2 day ago",
    "明天|明日|あした|明晚|明早": "tomorrow",
    "昨天|昨日|きのう|昨晚": "yesterday",
    "每|毎": "every",
    **{
        f"{which}(?:(?:个|個)?(?:周|週|星期|礼拜)の?)(?:{chinese}|{japanese}曜日?)": f"{day} {english} week"
        for which, english in (("(?:下|来)", "next"), ("(?:上|先)", "last"), ("(?:这|這|本|今)", "this"))
        for day, chinese, japanese in zip(WEEKDAYS, [*"一二三四五六", "[日天]"], "月火水木金土日", strict=True)
    },
    **{
        f"(?:周|週|星期|礼拜){chinese}|{japanese}曜日?": day
        for day, chinese, japanese in zip(WEEKDAYS, [*"一二三四五六", "[日天]"], "月火水木金土日", strict=True)
    },
    **{
        f"{which}[个個]?{unit}": f"{english} {name}"
        for which, english in (("[下来]", "next"), ("[上先]", "last"), ("[这這本今]", "this"))
        for unit, name in (("[周週]末", "weekend"), ("(?:周|週|星期)", "week"), ("月", "month"))
    },
    "[周週]末": "this weekend",
    "明年|来年": "next year",
    "去年|昨年": "last year",
}
_HAN_WORD = re.compile("|".join(f"({pattern})" for pattern in _HAN))
_UNITS = {"天": "day", "日": "day", "周": "week", "週": "week", "月": "month", "年": "year"}
_MONTH = "|".join(MONTHS)
_NOUN = f"{'|'.join(WEEKDAYS)}|weekend|week|month|year"
_DATE_WORD = re.compile(rf"\b(?:{_MONTH}|{_NOUN}|today|tomorrow|day|next|last|uhr|\d+(?:st|nd|rd|th|[ap]m|h)?)\b")
_REORDERINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\b(on|this|next|last|by|to) (mon|wed|sat|sun)\b", lambda m: f"{m[1]} {_weekday(m[2])}"),
        (r"\b(mon|wed|sat|sun)(?= (?:the )?\d| at \d| morning| night)", lambda m: _weekday(m[1])),
        (r"\b(?:na|this|next) (segunda|quarta|quinta)\b(?! session)", lambda m: _ENGLISH[f"{m[1]} feira"]),
        (rf"\b({_NOUN}) (next|last)\b(?! (?:{_NOUN}))", r"\2 \1"),
        (r"\bbefore (\d+ (?:day|week|month|year))", r"\1 ago"),
        (r"\b(?:am|zum) (\d\d?)\.(?! ?\d| (?:" + _MONTH + "))", r"the \1th,"),
        (r"\b(?:el|le|il) (\d\d?)\b(?! ?%| (?:de |to \d+ (?:de )?)?(?:" + _MONTH + r")|[/.]\d)", r"the \1th,"),
        (r"\bsegunda session", "2th session"),
    ]
]


@lru_cache(maxsize=4)  # several readers ask for the same text in a row
def in_english(text: str) -> str:
    """The text in lower case, with its words for dates, units and small numbers in one English form."""
    text = text.lower()
    if not text.isascii():
        text = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)))
        text = _from_han(text) if re.search("[\u3040-\u9fff]", text) else text
    text = _DAY_NUMBER.sub("el", text)
    kept = {"hier"} if _GERMAN.search(text) else ()
    text = _WORD.sub(lambda m: m[0] if m[0] in kept else _ENGLISH.get(m[0].translate(_SPACED), m[0]), text)
    for pattern, replacement in _REORDERINGS:
        text = pattern.sub(replacement, text)  # type: ignore[call-overload]
    return text


def without_dates(text: str) -> str:
    """In English form, and without the words for days and times, which unrelated plans have in common."""
    return _DATE_WORD.sub(" ", in_english(text))


def _weekday(short: str) -> str:
    return next(day for day in WEEKDAYS if day.startswith(short))


def _from_han(text: str) -> str:
    def number(found: re.Match[str]) -> str:
        first, ten, last = found.groups()
        if ten:
            return str(10 * _HAN_DIGITS.get(first, 1) + _HAN_DIGITS.get(last, 0))
        return str(_HAN_DIGITS[first]) if first else ""

    text = _HAN_WORD.sub(lambda found: f" {list(_HAN.values())[(found.lastindex or 1) - 1]} ", text)
    text = _HAN_NUMBER.sub(number, text)
    text = re.sub(r"第(\d+)次|(\d+)回目", r" \1\2th session ", text)
    text = re.sub(r"(\d+)[个ヶか]?([天日周週月年])間?(?:[后後]|以后)", lambda m: f" in {m[1]} {_UNITS[m[2]]} ", text)
    text = re.sub(r"(\d+)[个ヶか]?([天日周週月年])間?前", lambda m: f" {m[1]} {_UNITS[m[2]]} ago ", text)
    text = re.sub(
        r"(?:(\d{4})年)?(1[0-2]|0?[1-9])月(?:(\d\d?)[日号號]?)?",
        lambda m: f" {'' if m[3] else 'in '}{MONTHS[int(m[2]) - 1]} {m[3] or ''} {m[1] or ''} ",
        text,
    )
    text = re.sub(r"(?<!\d)(\d\d?)[日号號](?![間间线線楼])", r" the \1th ", text)
    return " ".join(re.sub("から|到|至|[~〜]", " to ", text).replace("の", " ").split())
