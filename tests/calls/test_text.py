import pytest

ARGS = '{"command": "du -s", "timeout": 9}'
JSON = f'{{"name": "bash", "arguments": {ARGS}}}'
PYTHON = "bash(command='du -s', timeout=9)"
HERMES = f"<tool_call>\n{JSON}\n</tool_call>"
QWEN = "<function=bash>\n<parameter=command>\ndu -s\n</parameter>\n<parameter=timeout>\n9\n</parameter>\n</function>"
GLM = "bash<arg_key>command</arg_key><arg_value>du -s</arg_value><arg_key>timeout</arg_key><arg_value>9</arg_value>"
INVOKE = (
    '<invoke name="bash"><parameter name="command">du -s</parameter><parameter name="timeout">9</parameter></invoke>'
)
GEMMA = 'call:bash{command:<|"|>du -s<|"|>,timeout:9}'
CALL = ("bash", {"command": "du -s", "timeout": 9})

TAGGED = [
    HERMES,
    f"<tool_call>{JSON}",
    f"{JSON}\n</tool_call>",
    f"<tool_call>\n```json\n{JSON}\n```\n</tool_call>",
    f"<tool_call>{PYTHON}</tool_call>",
    f"<tool_call>[{JSON}]",
    f"<|tool_call|>[{JSON}]",
    f"<|some_token|>[{JSON}]",
    f"<TOOLCALL>[{JSON}]</TOOLCALL>",
    f"<tool_call>\n{QWEN}\n</tool_call>",
    QWEN,
    "<tool_call>\n" + QWEN.replace("</parameter>\n", "") + "\n</tool_call>",
    "<tool_call>\n" + QWEN.replace("</function>", "</tool_call>"),
    f"<tool_call>{GLM}</tool_call>",
    f"<tool_call>{GLM}",
    f"{GLM}</tool_call>",
    f"<function_calls>{INVOKE}</function_calls>",
    INVOKE.replace("</parameter>", ""),
    "<｜DSML｜tool_calls>"
    + INVOKE.replace("<", "<｜DSML｜").replace("<｜DSML｜/", "</｜DSML｜")
    + "</｜DSML｜tool_calls>",
    f"<｜tool▁call▁begin｜>function<｜tool▁sep｜>bash\n```json\n{ARGS}\n```<｜tool▁call▁end｜>",
    f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>bash<｜tool▁sep｜>{ARGS}<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    f"<|tool_call_begin|> functions.bash:3 <|tool_call_argument_begin|> {ARGS} <|tool_call_end|>",
    f"[TOOL_CALLS] [{JSON}]",
    f"[TOOL_CALLS]bash[ARGS]{ARGS}",
    f"[TOOL_CALLS]bash[CALL_ID]a1b2c3d4e[ARGS]{ARGS}",
    f"[TOOL_CALLS]bash{ARGS}",
    f"<|python_tag|>{JSON}<|eot_id|>",
    f"<|python_start|>[{PYTHON}]<|python_end|>",
    f"<function=bash>{ARGS}</function>",
    f"<|start|>assistant to=functions.bash<|channel|>commentary json<|message|>{ARGS}<|call|>",
    f"to=functions.bash<|channel|>commentary<|message|>{ARGS}",
    f"<|channel|>analysis to=functions.bash <|constrain|>json<|message|>{ARGS}<|call|>",
    f"<|tool_call>{GEMMA}<tool_call|>",
    GEMMA,
    "<start_function_call>" + GEMMA.replace('<|"|>', "<escape>") + "<end_function_call>",
    f"```tool_code\nprint(default_api.{PYTHON})\n```",
    f"Action: bash\nAction Input: {ARGS}",
    f"**Action:** `bash`\n**Action Input:**\n```json\n{ARGS}\n```",
    'Action: bash\nAction Input: command="du -s", timeout=9',
    f'Action:\n```json\n{{"action": "bash", "action_input": {ARGS}}}\n```',
]
UNTAGGED = [
    JSON,
    f"[{JSON}]",
    f'{{"tool_calls": [{{"type": "function", "function": {{"name": "bash", "arguments": {ARGS!r}}}}}]}}',
    f"[{PYTHON}]",
    '[bash("du -s", 9)]',
    PYTHON,
    f"```\n{JSON}\n```",
]


@pytest.mark.parametrize("markup", TAGGED + UNTAGGED)
def test_a_call_is_found_and_its_markup_removed(read, runs, markup):
    assert runs(markup) == [CALL]
    assert read(markup).text == ""
    assert runs(f"<think>Sizes, then.</think>\n{markup}\n") == [CALL]


@pytest.mark.parametrize("markup", TAGGED)
def test_tagged_calls_follow_prose_and_each_other(read, runs, markup):
    text = f"Sizes first.\n{markup}\n{markup.replace('du -s', 'df')}"
    assert runs(text) == [CALL, ("bash", {"command": "df", "timeout": 9})]
    assert read(text).text == "Sizes first."


@pytest.mark.parametrize("markup", TAGGED + UNTAGGED)
def test_examples_and_reasoning_never_run(read, markup):
    quote = "\n".join(f"> {line}" for line in markup.splitlines())
    for example in (quote, f"It is written:\n\n````\n{markup}\n````\n\nThat is all."):
        message = read(example)
        assert (message.text, message.calls) == (example, ())
    for thought in (f"<think>\n{markup}\n</think>No.", f"{markup}\n</think>No."):
        message = read(thought)
        assert (message.text, message.reasoning, message.calls) == ("No.", markup, ())


@pytest.mark.parametrize("markup", TAGGED + UNTAGGED)
@pytest.mark.parametrize("cut_off", [True, False])
def test_a_call_cut_inside_a_value_never_runs(runs, markup, cut_off):
    assert runs(markup[: markup.index("du -s") + 2], cut_off=cut_off) == []


@pytest.mark.parametrize(
    "text",
    [
        f"<|python_tag|>{JSON}; {JSON.replace('du -s', 'df')}",
        f"[{PYTHON}, {PYTHON.replace('du -s', 'df')},]",
        f"```tool_code\n{PYTHON}\n# and then\n{PYTHON.replace('du -s', 'df')}\n```",
        f"Let me measure:\n```json\n{JSON}\n```\nThen I'll compare:\n```json\n{JSON.replace('du -s', 'df')}\n```",
    ],
)
def test_calls_in_a_row(runs, text):
    assert [arguments["command"] for _, arguments in runs(text)] == ["du -s", "df"]


@pytest.mark.parametrize("lead", ["I'll check example.txt.", "Let me see the sizes:", "Checking the sizes now."])
@pytest.mark.parametrize("block", [f"json\n{JSON}", f"xml\n{HERMES}"])
def test_a_closing_fence_runs_after_a_statement_of_intent(runs, lead, block):
    assert runs(f"{lead}\n\n```{block}\n```\n") == [CALL]


@pytest.mark.parametrize(
    "text",
    [
        f"Send `{HERMES}` or ``[{PYTHON}]``",
        f"The log line was {JSON}",
        f"{JSON} is what the server expects.",
        f"I'll give an example:\n```json\n{JSON}\n```",
        f"You can send this:\n```json\n{JSON}\n```",
        f"Here is the payload:\n```json\n{JSON}\n```",
        f"Gemma's calls look like this:\n```tool_code\n{PYTHON}\n```",
        f"The format:\n\n    <tool_call>{JSON}</tool_call>\n\nSee?",
        f"I'll add this:\n```python\nsize = {PYTHON}\n```",
        f"```python\n{PYTHON}\n```",
        f"Let me check:\n```python\n{PYTHON}\n```",
        "I'll list them:\n```bash\nls\n```",
        '{"name": "deploy", "arguments": {"to": "prod"}}',
        '{"name": "bash", "version": "5.2"}',
        '{"name": "bash", "parameters": {"command": {"type": "string"}}}',
        "{\"sample\": \"<function=glob>{'pattern': '*'}</function>\"}",
        "  The <tool_call> tag and the <think> tag differ from <function=x> too.\n",
        "Calls go between <tool_call> and </tool_call> tags.",
        "[len(row) for row in rows]",
        "Action: restart the server.\nObservation: it was slow.",
    ],
)
def test_an_ordinary_answer_is_unchanged(read, text):
    message = read(text)
    assert (message.text, message.calls) == (text, ())


@pytest.mark.parametrize(
    "value",
    [
        "",
        "\n  indented \n\n",
        "a &amp; b </think> ``` <think>",
        "ends with </parameter> or </function> or </arg_value> or </invoke> here",
        "<parameter=path>\n</function>\nmore",
        f"Usage:\n<tool_call>\n{QWEN}\n</tool_call>\n{INVOKE}\n{HERMES}\n<tool_call>{GLM}</tool_call>",
        '{"a": 1}',
    ],
)
@pytest.mark.parametrize(
    "template",
    [
        "<function=write_file>\n<parameter=path>\nn\n</parameter>\n<parameter=content>\n%s\n</parameter>\n</function>",
        '<invoke name="write_file"><parameter name="path">n</parameter>'
        '<parameter name="content">%s</parameter></invoke>',
        "<tool_call>write_file\n<arg_key>path</arg_key><arg_value>n</arg_value>"
        "<arg_key>content</arg_key><arg_value>%s</arg_value></tool_call>",
        '<|tool_call>call:write_file{path:<|"|>n<|"|>,content:<|"|>%s<|"|>}<tool_call|>',
        "```tool_code\nwrite_file(path='n', content='''%s''')\n```",
    ],
)
def test_values_survive_byte_for_byte(runs, template, value):
    assert runs(template % value) == [("write_file", {"path": "n", "content": value})]


def test_react_drops_its_labels_and_invented_results(read, runs):
    text = f"Thought: Look.\nAction: glob\nAction Input: *.rs\nObservation: none\nAction: bash\nAction Input: {ARGS}"
    assert runs(text) == [("glob", {"pattern": "*.rs"})]
    assert read(text).text == "Look."
    assert read("Thought: Done.\nFinal Answer: 12 files.").text == "Done.\n12 files."


def test_harmony_channels_are_separated(read):
    text = f"<|channel|>analysis<|message|>{HERMES}<|end|><|start|>assistant<|channel|>final<|message|>Hi.<|return|>"
    message = read(text, reasoning="Earlier.")
    assert (message.text, message.reasoning, message.calls) == ("Hi.", f"Earlier.\n\n{HERMES}", ())


def test_whole_calls_before_a_cut_still_run(read):
    whole, cut = read(f"[TOOL_CALLS][{JSON}, {JSON[:-9]}", cut_off=True).calls
    assert not whole.problem
    assert (cut.name, "less at once" in cut.problem) == ("bash", True)


@pytest.mark.parametrize("lead", ['One "{" is open.', "A stray ` here.", "See [the notes](a.md).", "```sh\nls\n```"])
def test_punctuation_in_prose_does_not_hide_a_call(runs, lead):
    assert runs(f"{lead}\n{HERMES}\nThen `df`.") == [CALL]


def test_a_broken_call_does_not_hide_the_next(read):
    broken, whole = read(f'<tool_call>{{"name": "glob", "arguments": oops}}</tool_call>\n{HERMES}').calls
    assert (broken.name, bool(broken.problem), whole.problem) == ("glob", True, "")
