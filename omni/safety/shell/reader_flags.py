"""The programs that only read, each with the flags under which it does.

A flag that is not listed asks, and so does an abbreviation of one that is.
"""

from msgspec import Struct

from omni.safety.shell.options import flag_set


class Reader(Struct, frozen=True):
    switches: frozenset[str]  # flags that take no value, or only one after `=`
    valued: frozenset[str] = frozenset()  # flags whose value is data
    with_path: frozenset[str] = frozenset()  # flags whose value is a file to read
    following: frozenset[str] = frozenset()  # flags that follow links inside folders


_DIGITS = "0123456789"
_GREP = Reader(
    flag_set(
        f"EFGPiyvwxcLloqsbHhnTZzaIrU{_DIGITS}",
        "extended-regexp fixed-strings basic-regexp perl-regexp ignore-case no-ignore-case invert-match word-regexp "
        "line-regexp count color colour files-without-match files-with-matches only-matching quiet silent no-messages "
        "byte-offset with-filename no-filename line-number initial-tab null null-data text recursive line-buffered "
        "no-group-separator",
    ),
    flag_set(
        "emABC",
        "regexp max-count after-context before-context context include exclude exclude-dir binary-files label "
        "group-separator",
    ),
    flag_set("f", "file exclude-from"),
    flag_set("R", "dereference-recursive"),
)
_RIPGREP = Reader(
    flag_set(
        "FPiSsvwxcloqbHInNUap0",
        "fixed-strings pcre2 ignore-case smart-case case-sensitive invert-match word-regexp line-regexp count "
        "count-matches files files-with-matches files-without-match only-matching quiet byte-offset with-filename "
        "no-filename line-number no-line-number multiline multiline-dotall text pretty null column heading no-heading "
        "json vimgrep stats trim type-list no-messages no-config passthru crlf max-columns-preview sort-files "
        "no-ignore no-ignore-vcs no-hidden include-zero",
    ),
    flag_set(
        "emABCgtTrMjdE",
        "regexp max-count after-context before-context context glob iglob type type-not replace max-columns threads "
        "max-depth max-filesize color colors sort sortr encoding engine context-separator",
    ),
    flag_set("f", "file"),
    flag_set("L", "follow"),
)
_CHECKSUM = Reader(flag_set("bt", "binary text tag"))

READERS = {
    "ls": Reader(
        flag_set(
            "aAbBcCdfFgGhHiklmnNopqQrRsStuUvxX1",
            "all almost-all color classify directory human-readable inode recursive reverse size full-time si "
            "group-directories-first numeric-uid-gid no-group sort time time-style format ignore hide width block-size",
        ),
        flag_set("I"),
        following=flag_set("L", "dereference"),
    ),
    "cat": Reader(flag_set("AbeEnstTuv", "number number-nonblank squeeze-blank show-all show-ends show-tabs")),
    "head": Reader(flag_set(f"ncqvz{_DIGITS}", "lines bytes quiet silent verbose")),
    "tail": Reader(flag_set(f"ncqrvz+{_DIGITS}", "lines bytes quiet silent verbose")),
    "wc": Reader(flag_set("clmwL", "bytes chars lines words max-line-length total")),
    "sort": Reader(
        flag_set(
            "bcCdfghiMmnRrsuVz",
            "reverse unique numeric-sort general-numeric-sort human-numeric-sort version-sort month-sort random-sort "
            "ignore-case ignore-leading-blanks dictionary-order stable check merge zero-terminated",
        ),
        flag_set("kt", "key field-separator"),
    ),
    "uniq": Reader(
        flag_set("cdDiuz", "count repeated all-repeated ignore-case unique group zero-terminated"),
        flag_set("fsw", "skip-fields skip-chars check-chars"),
    ),
    "grep": _GREP,
    "egrep": _GREP,
    "fgrep": _GREP,
    "rg": _RIPGREP,
    "pwd": Reader(flag_set("LP")),
    "cut": Reader(
        flag_set("snz", "complement only-delimited"),
        flag_set("bcdf", "bytes characters delimiter fields output-delimiter"),
    ),
    "nl": Reader(flag_set("p"), flag_set("bnsvw")),
    "tac": Reader(flag_set()),
    "comm": Reader(flag_set("123")),
    "cmp": Reader(flag_set("bls", "silent quiet")),
    "stat": Reader(flag_set("Lt", "dereference terse"), flag_set("c", "format printf")),
    "file": Reader(flag_set("bihL", "brief mime mime-type mime-encoding")),
    "du": Reader(
        flag_set("abchkmsx", "all apparent-size bytes total human-readable summarize"),
        flag_set("d", "max-depth exclude"),
    ),
    "diff": Reader(
        flag_set(f"abBciNqsuUwy{_DIGITS}", "brief unified color side-by-side ignore-all-space ignore-case"),
        following=flag_set("r", "recursive"),
    ),
    "md5sum": _CHECKSUM,
    "sha1sum": _CHECKSUM,
    "sha256sum": _CHECKSUM,
}
SEARCHERS = frozenset({"grep", "egrep", "fgrep", "rg"})
# These open no file, whatever their words are.
PRINTERS = frozenset({"echo", "true", "false", "tr", "basename", "dirname", "which"})

_GIT_DIFF_SWITCHES = (
    "patch no-patch stat shortstat numstat dirstat summary compact-summary name-only name-status raw cached staged "
    "check color no-color color-words color-moved word-diff unified minimal patience histogram diff-algorithm "
    "diff-filter find-renames find-copies no-renames ignore-all-space ignore-space-change ignore-space-at-eol "
    "ignore-blank-lines ignore-cr-at-eol ignore-submodules function-context exit-code quiet no-ext-diff no-textconv "
    "no-prefix relative abbrev full-index binary text merge-base no-index patch-with-stat"
)
_GIT_LOG = Reader(
    flag_set(
        f"pusiwbzEFPMCUWRmcg{_DIGITS}",
        f"{_GIT_DIFF_SWITCHES} oneline graph decorate no-decorate all branches tags remotes pretty format reverse "
        "follow merges no-merges first-parent abbrev-commit no-abbrev-commit date-order topo-order relative-date "
        "left-right cherry-pick cherry all-match invert-grep regexp-ignore-case extended-regexp fixed-strings "
        "pickaxe-regex pickaxe-all full-history ancestry-path parents no-walk not source simplify-by-decoration",
    ),
    flag_set("nSG", "grep author committer since until after before max-count skip date"),
)
GIT_READERS = {
    "status": Reader(
        flag_set(
            "sbvz",
            "short branch long porcelain verbose untracked-files ignored show-stash ahead-behind no-ahead-behind "
            "renames no-renames ignore-submodules",
        )
    ),
    "diff": Reader(flag_set(f"pusawbzMCUWR{_DIGITS}", _GIT_DIFF_SWITCHES), flag_set("SG")),
    "log": _GIT_LOG,
    "show": _GIT_LOG,
    "blame": Reader(flag_set("wselMC", "porcelain line-porcelain show-email date"), flag_set("L")),
    "ls-files": Reader(flag_set("cdmoisuz", "cached deleted modified others ignored stage exclude-standard")),
    "rev-parse": Reader(
        flag_set("q", "abbrev-ref short verify quiet show-toplevel show-prefix git-dir is-inside-work-tree")
    ),
    "branch": Reader(flag_set("arv", "all remotes verbose list show-current no-color")),
}
GIT_SWITCHES = frozenset({"--no-pager", "-P", "--no-optional-locks"})
GIT_UNTRACKED_FLAGS = frozenset({"-u", "-uno", "-uall", "-unormal"})

FIND_SWITCHES = frozenset(
    {"-print", "-print0", "-ls", "-prune", "-quit", "-empty", "-depth", "-xdev", "-mount", "-true", "-false"}
    | {"-readable", "-writable", "-executable", "-daystart", "-nouser", "-nogroup"}
    | {"-not", "-a", "-and", "-o", "-or", "!", "(", ")", ","}
)
FIND_NAME_TESTS = frozenset({"-name", "-iname", "-path", "-ipath", "-wholename", "-regex", "-iregex"})
FIND_VALUED = FIND_NAME_TESTS | (
    {"-type", "-xtype", "-maxdepth", "-mindepth", "-size", "-perm", "-user", "-group", "-uid", "-gid", "-links"}
    | {"-mtime", "-mmin", "-atime", "-amin", "-ctime", "-cmin", "-newermt", "-printf", "-regextype", "-lname", "-inum"}
)
FIND_WITH_PATH = frozenset({"-newer", "-anewer", "-cnewer", "-samefile"})
