import json


def entries(omni):
    return json.loads((omni.home / "memory.json").read_text())["entries"]


def test_add_list_search_and_forget(omni):
    assert "Nothing is remembered" in omni.run("memory").out
    omni.run("memory", "add", "Use", "pnpm")
    omni.run("memory", "add", "Deploy from main", "--project")
    users, projects = entries(omni)
    assert "project" not in users and projects["project"] == str(omni.project.resolve())
    assert "Deploy" not in omni.run("memory", "list", cwd=omni.write("other/a").parent).out
    assert omni.run("memory", "search", "deployment").out == f"{projects['id']}  project  Deploy from main\n"
    assert omni.run("memory", "forget", users["id"]).code == 0 and entries(omni) == [projects]
    again = omni.run("memory", "forget", users["id"])
    assert again.code == 2 and "omni memory list" in again.err


def test_secrets_are_not_saved(omni):
    omni.write(".env", "DB_PASSWORD=hunter2-hunter2\n")
    assert "secret" in omni.run("memory", "add", f"Log in with hunter2-hunter2 or ghp_{'a1' * 18}").out
    assert entries(omni)[0]["text"] == "Log in with [REDACTED] or [REDACTED]"


def test_processes_do_not_lose_each_others_entries(omni):
    running = [omni.start("memory", "add", f"Quince fact {number % 6}") for number in range(8)]
    assert [omni.finish(process).code for process in running] == [0] * 8
    assert sorted(entry["text"] for entry in entries(omni)) == [f"Quince fact {number}" for number in range(6)]
    assert len(omni.run("memory", "search", "quince").out.splitlines()) == 6


def test_a_full_disk_loses_nothing(omni):
    omni.run("memory", "add", "Use pnpm")
    assert omni.run("memory", "add", "x" * 900, file_limit=500).code == 1
    assert "Use pnpm" in omni.run("memory", "search", "pnpm", file_limit=500).out
