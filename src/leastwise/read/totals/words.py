"""The labels that name a statistic."""

import re
from collections.abc import Iterable, Set

_NAMES = {
    "sum": "total totals subtotal subtotals sum sums all overall totale totales totaux totaal "
    "totalt somme suma soma somma summa summe zwischensumme gesamt insgesamt gesamtsumme ergebnis "
    "gesamtergebnis result razem celkem toplam yhteensä összesen итог итого всего 合计 合計 总计 "
    "總計 総計 小计 小計 합계",
    "mean": "mean means average averages avg mittelwert durchschnitt moyenne promedio среднее 平均",
    "median": "median",
    "min": "min minimum",
    "max": "max maximum",
    "range": "range",
    "count": "count n obs observations",
    "sd": "sd std stdev stddev deviation",
    "var": "var variance",
}
STATISTICS = {word: statistic for statistic, words in _NAMES.items() for word in words.split()}
_FILLERS = {"grand", "sub", "sous", "general", "général", "geral", "standard", "dev", "of", "for"}
_WORD = re.compile(r"[^\W\d_]+")
_ALL_OF = re.compile(r"\ball (\w+s)$")
_ASIDE = re.compile(r"(?<=\w) *\(.*\)|\.")


def words_in(texts: Iterable[str]) -> list[str]:
    return _WORD.findall(" ".join(texts).lower())


def statistic_named(label: str, subjects: Set[str] = frozenset()) -> str | None:
    """What a whole label names: `Grand total:` a sum, and `Mean Girls` nothing.

    `subjects` are words that may say what the statistic is of, as in `East Total`.
    """
    known = {*_FILLERS, *subjects, *_ALL_OF.findall(label.lower())}
    words = [word for word in words_in([_ASIDE.sub("", label)]) if word not in _FILLERS]
    if not all(word in STATISTICS or {word, word.removesuffix("s")} & known for word in words):
        return None
    named = [STATISTICS[word] for word in words if word in STATISTICS]
    return min(named, key="sum".__eq__, default=None)  # `Overall mean` is a mean
