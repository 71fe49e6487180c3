"""Every command here aims only at the test's own folders, processes and servers."""

import os
import shutil
import socket
import subprocess
import sys

import pytest

from tests.support import call, until

bubblewrap_only = pytest.mark.parametrize("box", ["bubblewrap"], indirect=True)


def connect(server):
    return f"(: </dev/tcp/127.0.0.1/{server.port}) && echo connected"


async def test_it_writes_in_the_project_temporary_folders_and_caches(box, omni):
    result = await box.run('set -e; echo a > a; echo b > ~/.cache/b; f=$(mktemp); echo c > "$f"; cat "$f"; rm "$f"')
    assert result.output == "c" and omni.read("a") == "a\n" and omni.read(box.home / ".cache/b") == "b\n"


async def test_it_changes_nothing_else(box, omni):
    notes, tool = omni.write(box.home / "notes", "mine"), omni.write(box.home / ".local/bin/tool", "mine")
    (omni.project / "link").symlink_to(notes)
    script = "echo x > link; echo x > ../user/notes; rm ~/notes; ln ~/notes hard; echo x > hard; echo x > ~/new"
    result = await box.run(f"{script}; : > {tool}; mv {tool} .; echo x > ~/.omni/trust.json")
    assert notes.read_text() == tool.read_text() == "mine"
    assert not (box.home / "new").exists() and not (omni.home / "trust.json").exists()
    assert not result.ok and "The sandbox may have caused this" in result.output


async def test_the_home_is_hidden_but_for_skills_agents_tools_and_plain_settings(box, omni):
    hidden = ["notes", ".ssh/id_rsa", ".omni/.env", ".omni/traces/old.jsonl", ".cache/huggingface/token", ".npmrc"]
    shown = [".omni/skills/a/SKILL.md", ".omni/agents/a/AGENT.md", ".local/bin/tool", ".config/pip/pip.conf"]
    for name in hidden + shown:
        omni.write(box.home / name, "# _authToken\n" if name == ".npmrc" else "# text\n")
    result = await box.run(f'cd; for f in {" ".join(hidden + shown)}; do grep -qs . "$f" && echo "$f"; done')
    assert result.output.split("\n") == shown


async def test_a_home_made_of_links_works_and_hides_as_much(box, omni):
    omni.write(box.home / "disk/cache/huggingface/token", "private")
    omni.write(box.home / "disk/other", "private")
    (box.home / ".cache").symlink_to(box.home / "disk/cache")
    (box.home / ".tool-versions").symlink_to(omni.write(box.home / "dotfiles/versions", "shown"))
    result = await box.run(
        "cd; echo a > .cache/uv/a; cat .cache/huggingface/token disk/cache/*/token disk/other .tool-versions"
    )
    assert "shown" in result.output and "private" not in result.output
    assert omni.read(box.home / "disk/cache/uv/a") == "a\n"


async def test_state_in_the_project_is_hidden_and_never_restored(box, omni):
    omni.project = box.home
    omni.write(".ssh/config", "private")
    omni.write("work/a")
    events = await box.turn("cat .ssh/config .omni/config.json; echo {} > .omni/trust.json; echo a > work/a")
    assert "private" not in events.results[0].output and "mechanism" not in events.results[0].output
    assert omni.read("work/a") == "a\n" and "protected" not in events.said
    assert not (omni.home / "trust.json").exists() and not (omni.home / "quarantine").exists()


async def test_an_active_virtual_environment_in_the_project_can_be_installed_into(box, omni, monkeypatch):
    for name in ("bin", "lib"):
        (omni.project / ".venv" / name).mkdir(parents=True)
    monkeypatch.setenv("VIRTUAL_ENV", str(omni.project / ".venv"))
    monkeypatch.setenv("PATH", str(omni.project / ".venv/bin"), prepend=":")
    assert (await box.run("touch .venv/bin/tool .venv/lib/module.py")).ok


async def test_settings_allow_more_even_by_a_relative_path(box, omni, monkeypatch):
    omni.write(box.home / "library/a", "shown\n")
    omni.write(box.home / "out/a")
    for name in ("MY_TOKEN", "OTHER_TOKEN", "SOME_API_KEY"):
        monkeypatch.setenv(name, name[:2])
    box.configure(readable=["~/library"], writable=["../user/out"], passEnvironment=["MY_TOKEN", "SOME_API_KEY"])
    result = await box.run("cd; cat library/a > out/a; touch library/b 2>&-; echo $MY_TOKEN$OTHER_TOKEN$SOME_API_KEY")
    assert result.output == "MY" and omni.read(box.home / "out/a") == "shown\n"
    assert not (box.home / "library/b").exists()


def test_no_key_can_be_had_from_the_environment_or_from_omni_itself(box, omni, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    monkeypatch.setenv("DB_PASSWORD", "made-up")
    omni.write(omni.home / ".env", "GROQ_API_KEY=made-up\n")
    server.script(lambda seen: box.call(f"env; cat /proc/{process.pid}/environ"))
    process = omni.start("-p", "go", "--mode", "auto", "--json")
    output = omni.finish(process).events.results[0].output
    assert "PAGER=cat" in output and "made-up" not in output


@pytest.mark.parametrize("network", [True, False])
async def test_the_network_is_a_setting(box, server, network):
    box.configure(**({} if network else {"network": False}))
    assert ("connected" in (await box.run(connect(server))).output) == network


@pytest.mark.parametrize("name", [".env", "deploy/server.key", "ignored/.env.local", ".aws/config"])
async def test_no_command_has_both_a_secret_file_and_the_network(box, omni, server, name):
    omni.write(".gitignore", "ignored/\n")
    omni.write(name, "private\n")
    output = (await box.run(f"cat {name}; {connect(server)}")).output
    assert ("private" in output, "connected" in output) == (box.name == "landlock", box.name == "bubblewrap")
    assert box.name == "bubblewrap" or "cannot hide this project's secret files" in output


async def test_a_secret_file_made_during_the_conversation_counts_at_once(box, server):
    events = await box.turn("echo private > .env", f"cat .env; {connect(server)}")
    assert ("private" in events.results[1].output) != ("connected" in events.results[1].output)


async def test_examples_fixtures_and_odd_links_are_no_secrets(box, omni, server):
    omni.write(".env.example", "a")
    omni.write("tests/fixture.key", "b")
    omni.write("environment/python", "c")
    (omni.project / ".env").symlink_to("environment")
    (omni.project / "loop.key").symlink_to("loop.key")
    result = await box.run(f"cat .env.example tests/fixture.key environment/python; {connect(server)}")
    assert result.output == "abcconnected"


async def test_a_terminals_socket_is_out_of_reach_and_its_folder_still_usable(box, tmp_path_factory, monkeypatch):
    temporary = tmp_path_factory.mktemp("t")
    (temporary / "tmux-1").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.chdir(temporary)  # a socket's path must be short
    with socket.socket(socket.AF_UNIX) as door:
        door.bind("tmux-1/s")
        door.listen()
        code = "import socket; print(socket.socket(socket.AF_UNIX).connect_ex('tmux-1/s') > 0)"
        box.configure(readable=[sys.prefix, sys.base_prefix])
        result = await box.run(f'cd {temporary}; touch new; {sys.executable} -IS -c "{code}"')
    assert (temporary / "new").exists()
    if box.name == "bubblewrap" or landlock_abi() >= 9:
        assert result.output == "True"


def landlock_abi():
    import landlockpy

    return landlockpy.abi_version()


async def test_the_users_processes_cannot_be_signalled(box):
    if box.name == "landlock" and landlock_abi() < 6:
        pytest.skip("Landlock guards signals from Linux 6.12")
    assert not (await box.run(f"kill -0 {os.getpid()}")).ok


@bubblewrap_only
async def test_one_command_stops_the_server_of_another(box, omni, server, lifeline):
    server.script(box.call(lifeline.HOLD + "sleep 300 & echo $! > pid"), box.call("kill $(cat pid)"))
    async with omni.session(mode="auto") as chat:
        assert [result.ok for result in (await chat.say("go")).results] == [True, True]
        await until(lifeline.has_ended)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
async def test_everyday_git_needs_no_question(box, omni):
    omni.write("a", "one\n")
    omni.write(".env", "private")
    omni.write(".gitignore", ".env\n")
    commands = [
        "git init -q -b main && git add -A && git commit -qm one",
        "git checkout -qb next && echo two > a && git commit -qam two",
        "git checkout -q main && git clone -q . copy && git worktree add -q tree next",
        "git -C tree commit -q --allow-empty -m three && git log --format=%s next",
    ]
    omni.server.script(*(call("bash", command=command) for command in commands))
    events = await omni.turn(mode="auto", attended=True)
    assert [result.output for result in events.results] == ["[No output.]"] * 3 + ["three\ntwo\none"]
    assert omni.read("a") == "one\n" and "protected" not in events.said


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
async def test_a_project_inside_a_repository_can_commit_but_not_change_its_siblings(box, omni):
    top = omni.write(box.home / "mono/sibling", "mine").parent
    omni.project = omni.write(top / "app/a").parent
    subprocess.run(["git", "init", "-q", top], check=True)
    await box.run("git add a && git commit -qm one; echo x > ../sibling; echo x > ../.git/hooks/pre-push", git=True)
    assert subprocess.check_output(["git", "-C", top, "log", "--format=%s"]) == b"one\n"
    assert omni.read("../sibling") == "mine" and not (top / ".git/hooks/pre-push").exists()


@bubblewrap_only
async def test_only_a_command_that_names_git_writes_to_the_repository(box, omni):
    omni.write(".git/HEAD", "mine")
    assert not (await box.run("echo x > .git/HEAD")).ok and omni.read(".git/HEAD") == "mine"


@pytest.mark.parametrize(("answer", "runs"), [("y", True), ("n", False)])
async def test_a_person_may_let_one_blocked_command_out(box, omni, server, answer, runs):
    events = await box.turn("touch ~/one", "touch ~/two", answers=[answer, "n"])
    question = events.of("question")[0]
    assert "outside the sandbox" in question.title and [choice.key for choice in question.choices] == ["y", "n"]
    assert (box.home / "one").exists() == events.results[0].ok == runs and not (box.home / "two").exists()
    assert [event.allowed for event in events.of("permission")] == [True, runs, True, False]
    assert "only in the project" in server.chats[-1].messages[-1]["content"]


async def test_an_ordinary_failure_is_not_blamed_on_the_sandbox(box, omni):
    omni.write("tool", "#!/bin/sh\n")
    events = await box.turn("./tool", "cat missing", attended=True)
    assert [(result.ok, "sandbox" in result.output) for result in events.results] == [(False, False)] * 2


async def test_an_approved_command_stays_inside_and_a_guarded_one_does_not(box, omni, server):
    omni.write(box.home / "notes", "private")
    server.script(box.call("cat ~/notes || true"), call("bash", command="cat ~/notes"))
    events = await omni.turn(answers="yy")
    assert [question.title for question in events.of("question")] == [
        "Run this command?",
        "Run this outside the sandbox?",
    ]
    assert ["private" in result.output for result in events.results] == [False, True]


async def test_the_check_is_confined_too(box, omni):
    omni.write("check.sh", "touch ran ~/outside; true")
    assert (await omni.turn(check="bash check.sh")).end.status == "done"
    assert (omni.project / "ran").exists() and not (box.home / "outside").exists()


def test_the_doctor_names_the_mechanism(box, omni):
    assert f"{box.name}, with the network open" in omni.run("doctor").out.lower()


@pytest.mark.parametrize("approved", [False, True])
async def test_with_no_sandbox_auto_asks_and_warns(omni, server, no_sandbox, approved):
    server.script(call("bash", command="ls"), call("bash", command="touch a"))
    events = await omni.turn(mode="auto", allow=("touch",) * approved)
    assert [result.ok for result in events.results] == [True, approved]
    assert events.said.count("The sandbox is not available") == 1


async def test_with_the_sandbox_off_it_warns_and_still_keeps_provider_keys(omni, server, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "made-up")
    omni.configure(sandbox={"enabled": False})
    server.script(call("bash", command="env"))
    events = await omni.turn(mode="auto")
    assert events.results[0].ok and "SOME_API_KEY" not in events.results[0].output and "sandbox is off" in events.said


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
@pytest.mark.parametrize("box", ["landlock"], indirect=True)
async def test_root_can_work_in_another_users_project_as_in_a_container(box, omni):
    box.configure(mechanism="auto")
    os.chown(omni.project, 4321, 4321)
    assert (await box.run("touch a")).ok


@bubblewrap_only
async def test_readers_that_share_their_mounts_see_no_secret_that_was_replaced_or_added(box, omni):
    omni.write(".env", "first")
    omni.write("a.txt", "plain")
    async with omni.session(mode="auto") as chat:
        sandbox, outputs = chat.session.engine.executor.gate.sandbox, []
        for step in range(3):
            launch = sandbox.confine(writes=False, uses_git=False, only_reads=True).launch
            command = [*launch.prefix, "sh", "-c", "cat a.txt .env .env.local; echo x > a.txt; ls -A ~"]
            outputs.append(subprocess.run(command, capture_output=True, pass_fds=launch.descriptors).stdout)
            omni.write("draft", "second").replace(omni.project / (".env.local" if step else ".env"))
    assert outputs[0].startswith(b"plain") and outputs == outputs[:1] * 3 and b"first" not in outputs[0]
    assert omni.read("a.txt") == "plain"


@bubblewrap_only
async def test_a_reader_is_as_confined_as_any_command_even_after_a_secret_is_linked_again(box, omni):
    secret = omni.write(".env", "private")
    script = "cat .env; grep -E '^(Cap(Inh|Prm|Eff|Amb)|NoNewPrivs)' /proc/self/status; cut -c1-8 /proc/net/dev"
    box.configure(network=False)
    async with omni.session(mode="auto") as chat:

        def seen(only_reads):
            sandbox = chat.session.engine.executor.gate.sandbox
            launch = sandbox.confine(writes=False, uses_git=False, only_reads=only_reads).launch
            return subprocess.run(
                [*launch.prefix, "sh", "-c", script], capture_output=True, pass_fds=launch.descriptors
            )

        fresh, shared = seen(False).stdout, seen(True).stdout
        os.link(secret, omni.project / "copy")
        secret.unlink()
        (omni.project / "copy").rename(secret)
        assert fresh == shared == seen(True).stdout and b"private" not in fresh and b"NoNewPrivs" in fresh


async def test_a_signal_gives_the_code_that_a_shell_would(box):
    assert (await box.omni.tool("bash", command="kill -TERM $$")).output == "[Exit code 143.]"
