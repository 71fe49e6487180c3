from tests.support import call


async def test_the_first_lean_request_is_at_most_2300_bytes(omni, server, wire):
    await omni.turn("Fix the failing test in tests/test_cart.py.", strategy="lean", **wire)
    assert len(server.chats[0].data) <= 2300 and server.chats[0].body["tools"]


async def test_a_tool_that_lean_leaves_out_can_still_be_called(omni, server):
    omni.write("a.txt")
    [result] = await omni.tools(call("glob", pattern="*.txt"), strategy="lean")
    assert result.output == "a.txt"
    assert "glob" not in [tool["function"]["name"] for tool in server.chats[0].body["tools"]]


async def test_text_holds_a_react_conversation_whose_prompt_only_grows(omni, server, wire):
    omni.write("a.txt", "hello")
    action = 'Thought: Look.\nAction: read_file\nAction Input: {"path": "a.txt"}'
    server.script(f"{action}\nObservation: made up", "Final Answer: It says hello.")
    events = await omni.turn("What is in a.txt?", strategy="text", **wire)
    first, second = server.chats
    assert events.end.answer == "It says hello." and not first.body.get("tools")
    assert "read_file(path, offset?, limit?)" in first.text and "made up" not in second.text
    assert second.messages[:2] == first.messages
    assert second.messages[-1] == {"role": "user", "content": "Observation: hello"}


async def test_full_makes_no_request_but_its_steps(omni, server):
    server.script(call("write_file", path="a.txt", content="x"), "I created a.txt.")
    events = await omni.turn("Create a.txt", strategy="full", mode="auto", check="test -f a.txt")
    assert events.end.status == "done" and len(server.chats) == 2 and not events.of("note", "intervention")
