"""From text to the terms that memories are found by, and how much it means to share one."""

import re
import sqlite3
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import cache

EXCERPT_CHARACTERS = 2_000
# Scripts that do not set words apart are read as pairs of characters. Hiragana is mostly grammar, and is left out.
_UNSPACED = re.compile("[\u30a1-\u30fa\u30fc]+|[\u3400-\u9fff\U00020000-\U0003134f]+|[\uac00-\ud7a3]+")
_GRAMMAR = re.compile("[\u3041-\u3096的了是在和我你他这那请吗呢把被就都也]|怎么|如何|什么|一个|一下|니다|세요")
_STOP_WORDS = """
a about above after again all also always am an and any anything are aren as at be because been before being below
between both but by can cannot could did didn do does doesn doing don done down during each either else etc even ever
every few for from get gets give goes going got had has have having he hello her here hi him his how i if in instead
into is isn it its just keep know let like ll make many may me might more most much must my need needs never no nor not
now of off ok okay on once one only onto or other our out over own per please prefer prefers put rather re really
remember same see shall she should so some something still such sure take tell than thank thanks that the their them
then there these they thing things this those through to too try two under until up us use used uses using ve very via
want wants was way we were what when where whether which while who why will with within without won would yes yet you
your
"""
# Nearly any request to a coding agent may hold these, whatever it is about.
_COMMON_WORDS = """
add app argument bad broken bug build call case change check class clean code command create current data default delete
directory edit empty end error example explain fail failure feature field file find first fix folder function good help
implement input issue item last line list live long look loop main message method missing module move name new next
number object old open option output page parameter part path print problem program project read refactor remove rename
replace repo repository result return run script set short show simple small source start step string support test text
time type update user value variable version work write wrong
文件 代码 运行 修复 修改 变量 函数 使用 添加 错误 问题 项目
変数 関数 実行 修正 追加 ファ ァイ イル コー ード 파일 코드 실행 수정 변수 함수
"""
COMMON_WEIGHT = 0.3


def excerpt(text: str) -> str:
    """What is asked comes at the start or the end of a long prompt, around whatever was pasted."""
    if len(text) <= 2 * EXCERPT_CHARACTERS:
        return text
    return f"{text[:EXCERPT_CHARACTERS]}\n{text[-EXCERPT_CHARACTERS:]}"


def terms_of(texts: Sequence[str]) -> list[list[str]]:
    """The distinct terms of each text. They hold only letters and digits, so none can be read as FTS syntax."""
    words = [_words(text) for text in texts]
    stems = _stems({word for some in words for word in some if word.isascii()})
    return [[*dict.fromkeys(stems.get(word, word) for word in some)] for some in words]


def weight(term: str) -> float:
    is_common = term in _common_terms() or term.isdigit() or len(term) == 1
    return COMMON_WEIGHT if is_common else 1.0


@cache
def _common_terms() -> frozenset[str]:
    return frozenset(terms_of([_COMMON_WORDS])[0])


@cache
def _stop_words() -> frozenset[str]:
    return frozenset(_STOP_WORDS.split())


def _words(text: str) -> list[str]:
    pairs: list[str] = []
    if not text.isascii():
        text = _GRAMMAR.sub(" ", unicodedata.normalize("NFKC", text))
        pairs = [run[at : at + 2] for run in _UNSPACED.findall(text) for at in range(max(len(run) - 1, 1))]
        letters = unicodedata.normalize("NFD", _UNSPACED.sub(" ", text))
        text = "".join(letter for letter in letters if not unicodedata.category(letter).startswith("M"))
    # `GitHub` is also written `github`, and `userId` also `user id`.
    humps = [part for name in re.findall(r"\b[A-Za-z][a-z]+(?:[A-Z][a-z]+)+\b", text) for part in _humps(name)]
    words = re.findall(r"[^\W_]{2,40}", " ".join([text, *humps]).casefold())
    stop_words = _stop_words()
    return [word for word in words if word not in stop_words] + pairs


def _humps(name: str) -> list[str]:
    return re.findall("[A-Z]?[a-z]+", name)


def _stems(words: Iterable[str]) -> dict[str, str]:
    """By SQLite's Porter stemmer, which can be reached only through a table."""
    listed = [*words]
    with closing(sqlite3.connect(":memory:")) as scratch:
        scratch.execute("CREATE VIRTUAL TABLE words USING fts5(word, tokenize='porter ascii', content='')")
        scratch.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(words, instance)")
        scratch.execute("INSERT INTO words VALUES (?)", (" ".join(listed),))
        # Porter leaves `deploy` as `deploi`, but `deployment` as `deploy`.
        rows = scratch.execute("SELECT offset, term FROM stems")
        return {listed[at]: f"{stem[:-1]}i" if stem.endswith("y") else stem for at, stem in rows}
