async def test_the_generated_token_reaches_neither_the_model_nor_the_trace(omni, server):
    omni.write(omni.home / "server-token", "k3J9_fQ2xLm8-Zr7vB1nT5wYc0dE4hUa\n")
    server.script("Noted.")
    await omni.turn("It is k3J9_fQ2xLm8-Zr7vB1nT5wYc0dE4hUa.")
    assert "It is [REDACTED" in server.chats[0].text and "k3J9" not in omni.traces[0].read_text()
