import pytest


def rulings(agent, tool, *subjects):
    rules = agent.limits.rules_for(tool)
    if not agent.limits.has(tool):
        return "absent"
    return " ".join(rules.ruling(subject) if rules else "allow" for subject in subjects)


def test_omni_rules_deny_first_and_then_default(shelf):
    agent = shelf.agent("permissions:\n  edit: {allow: ['\\.md$'], deny: ['^vendor/']}\n  bash: {deny: ['^rm']}")
    for tool in ("edit", "multi_edit"):
        assert rulings(agent, tool, "a.md", "VENDOR/a.md", "a.py") == "allow deny deny"
    assert rulings(agent, "bash", "ls", "rm a") == "allow deny" and agent.limits.tools is None


def test_claude_lists(shelf):
    agent = shelf.agent(
        "tools: Read, Edit(docs/**), Bash(git diff:*), WebSearch, mcp__gh, WebFetch(domain:a.test)\n"
        "disallowedTools: Read(.env), mcp__gh__merge\nmodel: sonnet\nmaxTurns: 4\ncolor: red"
    )
    assert rulings(agent, "bash", "git diff", "git diff a", "git difftool", "rm a") == "allow allow deny deny"
    assert rulings(agent, "multi_edit", "docs/a/b.md", "src/docs/a") == "allow deny"
    assert rulings(agent, "read_file", "a.py", "app/.ENV") == "allow deny"
    assert rulings(agent, "web_fetch", "https://a.test/x", "https://a.test.b.test/") == "allow deny"
    assert [agent.limits.has(tool) for tool in ("mcp__gh__list", "mcp__gh__merge", "write_file")] == [1, 0, 0]
    assert (agent.model, agent.max_steps) == ("", 4) and all(w in str(agent.remarks) for w in ("WebSearch", "color"))


def test_claude_plan_mode_and_guarding_hooks(shelf):
    assert shelf.agent("tools: Read, Write, Bash\npermissionMode: plan").limits.tools == ("read_file",)
    assert rulings(shelf.agent("hooks: {PreToolUse: [{matcher: Bash}]}"), "bash", "ls") == "ask"
    assert shelf.agent("tools: WebSearch").limits.tools == ()


def test_opencode_maps_where_the_last_wins(shelf):
    agent = shelf.agent(
        "model: google/gemini-x\ntools: {write: false, gh_*: false}\n"
        "permission:\n  bash: {'*': ask, 'git *': allow, 'git push*': deny}\n  read: {'**/*.key': deny}",
        ".config/opencode",
    )
    assert rulings(agent, "bash", "ls", "git", "git log", "git push") == "ask allow allow deny"
    assert rulings(agent, "read_file", "a.key", "b/a.key", "a.py") == "deny deny allow"
    assert not any(map(agent.limits.has, ("write_file", "edit", "multi_edit", "mcp__gh__list")))
    assert (agent.model, agent.model_is_optional) == ("google:gemini-x", True)


def test_opencode_star_closes_everything_else(shelf):
    limits = shelf.agent("permission: {'*': deny, read: allow, gh_*: allow}").limits
    assert set(limits.tools) == {"read_file", "mcp__gh__*"}


@pytest.mark.parametrize(
    "head",
    [
        "permisions: {bash: deny}",
        "tool: [grep]",
        "tools:",
        "tools: Bash(git",
        "tools: {wirte: false}",
        "tools: {bash: maybe}",
        "disallowedTools: Bsh",
        "permissionMode: plann",
        "permissions: {bsh: {deny: [rm]}}",
        "permissions: {bash: {denny: [rm]}}",
        "permissions: {bash: {deny: ['(']}}",
        'permissions: {bash: {deny: ["\\brm"]}}',
        "permissions: [bash]",
        "permission: {bash: {'rm *': never}}",
        "permission: {bash: {deny: [rm]}}",
        "bash: deny",
        "name: bash",
        "maxTurns: 0",
        "history: all",
        "context: [missing.md]",
    ],
)
def test_what_is_not_understood_is_a_fault(shelf, head):
    library = shelf.with_agent(f"description: x\n{head}")
    assert "a" not in library.agents and [fault.line for fault in library.faults] == [3]


def test_the_shipped_agents_keep_to_their_jobs(shelf):
    agents = shelf.load().agents
    assert all(len(agent.description.split()) <= 9 and not agent.remarks for agent in agents.values())
    test, critique = agents["test"], agents["critique"]
    files = ["test_a.py", "a.spec.tsx", "a_test.go", "tests/a.rs", "ATest.java", "a_spec.rb", "A.Tests/B.cs"]
    for tool in ("write_file", "edit", "multi_edit"):
        assert "deny" not in rulings(test, tool, *files)
        assert "allow" not in rulings(test, tool, "src/a.py", "latest/a.py", "Contest.java", "../tests/a.py")
    assert "deny" not in rulings(test, "bash", "pytest -q", ".venv/bin/python -m pytest", "npm test", "./gradlew test")
    assert "allow" not in rulings(test, "bash", "python a.py", "go run test", "npm install", "echo pytest")
    assert "deny" not in rulings(critique, "bash", "git diff HEAD", "mypy .", "npx tsc --noEmit")
    assert "allow" not in rulings(critique, "bash", "git diff --output=a", "git push", "tsc")


def test_habits_of_published_files(shelf):
    assert not shelf.agent("permissions: {edit: deny}", ".config/opencode").limits.has("write_file")
    agent = shelf.agent("permission: {edit: {'**/*': deny}, bash: {ls: allow, '*': deny}}", ".config/opencode")
    assert not agent.limits.has("edit") and not agent.limits.has("bash") and "Put it first" in agent.remarks[0]
    assert "dotnet-4-8" in shelf.with_agent("name: dotnet-4.8", ".claude").agents
