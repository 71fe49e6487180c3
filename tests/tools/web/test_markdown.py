import sys
from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omni.tools.web.markdown import to_markdown

URL = "https://site.test/docs/page"
CASES = {
    "<h2>a_b<a class=headerlink href=#x>¶</a></h2><p>x_y &amp; 2*3": "## a_b\n\nx_y & 2*3",
    "<title>T</title><p>out<main>in</main>": "# T\n\nin",
    "<p>out<div role=main>in</div>": "in",
    "<p>out<article>the story</article>": "the story",
    "<article>one</article><article>two</article>": "one\n\ntwo",
    "<main></main><p>elsewhere": "elsewhere",
    "<nav>n</nav><style>s</style><form>f<input></form>kept<footer>f</footer><!-- c --><![odd]>": "kept",
    "<form><h1>All</h1>of it</form>": "# All\n\nof it",
    "<p hidden>a<p style='DISPLAY: none'>b<p aria-hidden=true>c<p>d": "d",
    "<a href=next title=t>a</a> <a href='javascript:x()'>b</a>": "[a](https://site.test/docs/next) b",
    "<base href=/v2/><a href='a (b)'>a</a> <a href='//[bad'>b</a>": "[a](https://site.test/v2/a%20%28b%29) b",
    "<img src='data:image/png;base64,AAAA'><img src=/a.png alt=A>": "![A](https://site.test/a.png)",
    "<pre><code class=language-py>if a:\n\n\n  <b>b</b>(&lt;)</code></pre>": "```py\nif a:\n\n\n  b(<)\n```",
    "<div class=highlight-sh><div><pre>a<br>b</pre></div></div>": "```sh\na\nb\n```",
    "<pre><div>a</div><div>  b</div></pre>": "```\na\n  b\n```",
    "<pre>```\na\n```</pre>": "````\n```\na\n```\n````",
    "<ol start=3><li>a<ul><li>b<li>c</ul><li>d</ol>": "3. a\n   - b\n   - c\n4. d",
    "<table><thead><tr><th>a<th>b<tbody><tr><td>1|2<td>3</table>": "| a | b |\n| --- | --- |\n| 1\\|2 | 3 |",
    "<table><tr><td class=linenos>1<td><pre>a\n b</pre></table>": "```\na\n b\n```",
    "AT&T": "AT&T",
}


@pytest.mark.parametrize("html", CASES)
def test_conversion(html):
    assert to_markdown(html, URL) == CASES[html]


@pytest.mark.parametrize("opening", ["<div>", "<span>", "<ul><li>", "<table><tr><td>", "<blockquote>"])
def test_deep_nesting_keeps_the_text(opening):
    text = to_markdown(opening * 3000 + "deep<script>noise</script>", URL)
    assert "deep" in text and "noise" not in text


def calls_made(html):
    calls = 0

    def count(*_):
        nonlocal calls
        calls += 1

    sys.setprofile(count)
    try:
        to_markdown(html, URL)
    finally:
        sys.setprofile(None)
    return calls


@pytest.mark.parametrize(
    ("start", "piece"),
    [("<ol>", "<li>a"), ("<table><thead>", "<tr><td>a"), ("", "a<br><b>b</b>"), ("", "<nav>a</nav>b"), ("", "<a ")],
)
def test_work_grows_in_step_with_the_page(start, piece):
    assert calls_made(start + piece * 400) < 5 * calls_made(start + piece * 100)


TAGS = "a b blockquote br code dd div h1 img li ol p pre span table td th tr ul"
tags = st.builds("<{}{}>".format, st.sampled_from(["", "/"]), st.sampled_from(TAGS.split()))
seeded = settings(derandomize=True, deadline=None, max_examples=60)


@seeded
@given(st.lists(tags, max_size=30))
def test_any_tag_soup_keeps_its_words_in_order_and_drops_its_scripts(soup):
    text = to_markdown("".join(f"{tag}w{n}x<script>noise</script>" for n, tag in enumerate(soup)), URL)
    places = [text.index(f"w{n}x") for n in range(len(soup))]
    assert places == sorted(places) and "noise" not in text


@seeded
@given(st.text("ab_*`<>&|#\\ \t\né", max_size=40))
def test_code_is_kept_to_the_character(middle):
    code = f"  a{middle}z"
    assert f"\n{code}\n" in to_markdown(f"<div><pre><code>{escape(code)}</code></pre></div>", URL)
