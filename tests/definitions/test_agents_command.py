def test_new_writes_an_agent_that_loads_and_never_overwrites(omni):
    assert omni.run("agents", "new", "docs").code == 0
    shown = omni.run("agents", "show", "docs").out
    assert "^vendor/" in shown and "read_file" in shown
    assert [omni.run("agents", "new", name).code for name in ("docs", "../a", "bash")] == [2, 2, 2]


def test_the_list_names_a_broken_file(omni):
    omni.write(omni.home / "agents/bad/AGENT.md", "---\ntool: [bash]\n---\nHi\n")
    run = omni.run("agents")
    assert run.code == 0 and "explore" in run.out and "bad/AGENT.md, line 2" in run.out
    assert "line 2" in omni.run("agents", "show", "bad").err
