from omni.surfaces.plain.console import Console


def console(*bursts):
    waiting, shown = [burst.encode("utf-16-le", "surrogatepass") for burst in bursts], []
    return Console(lambda: waiting.pop(0) if waiting else b"", shown.append), shown


async def test_a_line_is_echoed_and_edited():
    keyboard, shown = console("no\x15à界\b", "\ud83d", "\ude00\r")
    assert await keyboard.read() == "à😀\n"
    assert "".join(shown) == "no\b \b\b \bà界\b \b\b \b😀\n"


async def test_the_input_ends_only_on_an_empty_line():
    keyboard, _ = console("a\x04\r", "\x1a")
    assert [await keyboard.read(), await keyboard.read()] == ["a\n", None]


def test_a_half_typed_line_is_handed_over_before_a_question():
    keyboard, _ = console("one\rread")
    assert [keyboard.take_all(), keyboard.take_all()] == ["one\nread", ""]
