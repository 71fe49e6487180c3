import re

from omni import __version__
from tests.support import call


def levels(run):
    return {subject: level for level, subject in re.findall(r"^(ok|warning|error) +(\w+)", run.out, re.MULTILINE)}


def test_version_and_help_need_no_state(omni):
    assert omni.run("--version").out == f"omni {__version__}\n"
    assert "doctor" in omni.run("--help").out
    assert not omni.home.exists()


async def test_sessions_prints_whole_ids_for_this_folder_or_all(omni, tmp_path):
    await omni.turn("mend \x1b[31mthe\nroof")
    [line] = omni.run("sessions").out.splitlines()
    assert line.startswith(omni.traces[0].stem) and line.endswith("mend the roof")
    assert "No conversations" in omni.run("sessions", cwd=tmp_path).out
    assert str(omni.project) in omni.run("sessions", "--all", cwd=tmp_path).out


def test_doctor_passes_and_spends_no_tokens(omni, server):
    run = omni.run("doctor")
    assert run.code == 0 and not server.chats and "ripgrep" in levels(run)
    assert [levels(run)[subject] for subject in ("config", "state", "model")] == ["ok"] * 3


def test_doctor_names_each_fix(omni, server, monkeypatch):
    omni.configure(modle="x")
    server.key = "right"
    monkeypatch.setenv("PATH", str(omni.project))
    run = omni.run("doctor", *server.openai_flags, file_limit=0)
    assert run.code == 1
    assert levels(run).items() >= {"config": "warning", "state": "error", "model": "error", "bash": "error"}.items()
    assert all(fix in run.out for fix in ("modle", "OMNI_HOME", "OPENAI_API_KEY", "Install bash"))


def test_doctor_reports_a_broken_config(omni):
    omni.write(omni.home / "config.json", "{")
    run = omni.run("doctor")
    assert (run.code, levels(run)["config"]) == (1, "error") and "line 1" in run.out


def test_a_task_on_ollama_imports_nothing_heavy(omni, server):
    omni.write("a", "text")
    server.script(call("read_file", path="a"))
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    run = omni.run("-p", "go", before=report)
    imported = {name.partition(".")[0] for name in run.out.split()}
    assert run.code == 0 and "omni" in imported
    assert not imported & {"textual", "litellm", "mcp", "tiktoken", "markdownify"}
    assert not imported & {"starlette", "uvicorn", "websockets", "acp"}
