import os

import pytest

from omni.tools import search


@pytest.fixture
def tree(omni):
    names = ["top.py", "src/a.py", "src/b.ts", "src/deep/c.py", ".ci/d.py", "out/e.py"]
    for age, name in enumerate(names):
        os.utime(omni.write(name, "needle\n"), (1000 - age, 1000 - age))
    omni.write(".gitignore", "out/\n")


@pytest.mark.usefixtures("tree")
@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        ({"pattern": "**/*.py"}, "top.py src/a.py src/deep/c.py .ci/d.py"),
        ({"pattern": "*.py", "path": "src"}, "src/a.py src/deep/c.py"),
        ({"pattern": "./src/*.{py,ts}"}, "src/a.py src/b.ts"),
        ({"pattern": "src/deep/", "path": "src"}, "src/deep/c.py"),
        ({"pattern": "*", "path": "out"}, "out/e.py"),
        ({"pattern": "*.rs"}, "No files match."),
    ],
)
async def test_glob_lists_the_newest_first_and_honours_gitignore(omni, arguments, found):
    assert (await omni.tool("glob", **arguments)).output.split() == found.split()


async def test_glob_is_bounded(omni):
    for number in range(search.MAX_FILES + 5):
        omni.write(f"f{number}")
    *names, note = (await omni.tool("glob", pattern="*")).output.split("\n")
    assert len(names) == search.MAX_FILES and "5 more" in note


@pytest.mark.parametrize("name", ["glob", "grep"])
async def test_a_missing_folder_is_an_error(omni, name):
    result = await omni.tool(name, pattern="x", path="nowhere")
    assert not result.ok and "nowhere" in result.output


@pytest.fixture(params=["ripgrep", "python"])
def grep(request, omni, monkeypatch):
    if request.param == "python":
        monkeypatch.setattr(search, "find_ripgrep", lambda: None)
    elif not search.find_ripgrep():
        pytest.skip("ripgrep is not installed")

    async def grep(pattern, **arguments):
        return (await omni.tool("grep", pattern=pattern, **arguments)).output

    return grep


@pytest.mark.usefixtures("tree")
async def test_grep_honours_gitignore_the_path_and_the_glob(grep):
    assert await grep("ne+dle", glob="*.py") == "\n".join(
        f"{name}:1:needle" for name in (".ci/d.py", "src/a.py", "src/deep/c.py", "top.py")
    )
    assert await grep("needle", path="src/deep") == "src/deep/c.py:1:needle"
    assert await grep("needle", path="out/e.py") == "out/e.py:1:needle"
    assert await grep("thread") == "No matches."


async def test_grep_reads_any_text_and_nothing_else(omni, grep):
    omni.write("-dash: 1", "x\n--hit\n")
    omni.write("crlf", b"\xef\xbb\xbf--hit\r\n")
    omni.write("latin", b"caf\xe9\n--hit")
    omni.write("wide", "--hit\r\n".encode("utf-16"))
    omni.write("binary", b"\0\n--hit\n")
    os.mkfifo(omni.project / "pipe")
    (omni.project / "link").symlink_to(omni.write("../outside", "--hit\n"))
    assert await grep("--hit$") == "-dash: 1:2:--hit\ncrlf:1:--hit\nlatin:2:--hit\nwide:1:--hit"


@pytest.mark.parametrize("pattern", [r"(?i)DEF\s+\w+\(", r"(?<=def )go", "def[[:space:]]+[[:alpha:]_]+"])
async def test_grep_takes_the_dialects_that_models_write(omni, grep, pattern):
    omni.write("a", "def go():\n    pass\n")
    assert await grep(pattern) == "a:1:def go():"


@pytest.mark.parametrize("pattern", ["go(", "a{99999999999}"])
async def test_grep_explains_a_bad_pattern(omni, grep, pattern):
    omni.write("a", "go(")
    assert "not a valid regex" in await grep(pattern)


async def test_grep_is_bounded(omni, grep):
    omni.write("a", ("hit" + "x" * 10 + "\n") * 2000)
    omni.write("b", "long" + "x" * 100_000)
    *lines, note = (await grep("hit")).split("\n")
    assert len(lines) == search.MAX_MATCHES and "More matches" in note
    assert 100 < len(await grep("long")) < 400


async def test_grep_searches_a_file_too_large_to_read(omni, grep):
    path = omni.write("log", (b"x" * 9999 + b"\n") * 5001 + b"needle\n")
    found = await grep("needle")
    path.unlink()
    assert found == "log:5002:needle"


async def test_grep_covers_more_files_than_one_command_line_holds(omni, grep, monkeypatch):
    monkeypatch.setattr(search, "ARGUMENT_BYTES", 15)
    for name in "abc":
        omni.write(name, "hit")
    assert await grep("hit") == "a:1:hit\nb:1:hit\nc:1:hit"


async def test_a_runaway_pattern_is_stopped(omni, monkeypatch):
    monkeypatch.setattr(search, "find_ripgrep", lambda: None)
    monkeypatch.setattr(search, "SEARCH_SECONDS", 0.2)
    omni.write("a", "a" * 60 + "!")
    assert "simpler pattern" in (await omni.tool("grep", pattern="(a+)+$")).output


async def test_grep_skips_files_of_secrets(omni, grep):
    for name in (".env", "deep/.env.local", "settings.py"):
        omni.write(name, "TOKEN=1\n")
    output = (await omni.tool("grep", pattern="TOKEN")).output
    assert "settings.py" in output and ".env" not in output
