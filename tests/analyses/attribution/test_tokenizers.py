import pickle
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from janome.tokenizer import Tokenizer

import pdlime_widgets as pw
from pdlime_widgets.analyses.attribution import tokenizers
from pdlime_widgets.analyses.attribution.tokenizers import read_tokenizer

LEMMAS = {"mice": "mouse", "were": "be", "running": "run", "ran": "run", "cats": "cat"}


def lemmatise(text):
    words = re.findall(r"\w+", text.lower())
    return [LEMMAS.get(word, word) for word in words if word != "the"]


def placed(tokenizer, text):
    return [(word, text[start:end]) for word, start, end in read_tokenizer(tokenizer)(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It's 5 o_k, <b>", "It s 5 o_k b"),
        ("cafe\u0301 naïve Привет", "cafe\u0301 naïve Привет"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("这部电影很好", "这 部 电 影 很 好"),
        ("この映画はとてもスリリングだ。", "この 映画 はとて も スリリング だ"),
        ("iPhone用ケース", "iPhone 用 ケース"),
        ("한국어 문장", "한국어 문장"),
        ("ดีมาก", "ดี ม า ก"),
        ("👨‍👩‍👧good👍🏽🇯🇵❤️", "👨‍👩‍👧 good 👍🏽 🇯🇵 ❤️"),
    ],
)
def test_any_script_is_cut_without_a_dictionary(text, expected):
    assert placed("words", text) == [(word, word) for word in expected.split()]


@given(
    st.text() | st.text("aあア漢 😀。\n\u0301"), st.sampled_from([None, "words", str.split, list])
)
def test_tokens_are_separate_spans_of_the_text(text, tokenizer):
    end = 0
    for token in read_tokenizer(tokenizer)(text):
        assert end <= token.start < token.end
        assert text[token.start : token.end] == token.word
        end = token.end


def test_japanese_uses_janome_where_it_is_installed():
    words = [word for word, _ in placed(None, " 😀この映画はとても面白い！😀。")]
    assert words == ["😀", "この", "映画", "は", "とても", "面白い", "😀"]


def test_japanese_works_without_janome_and_asking_for_it_says_how_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "janome", None)
    monkeypatch.setitem(sys.modules, "janome.tokenizer", None)
    monkeypatch.setattr(tokenizers, "load_janome", tokenizers.load_janome.__wrapped__)
    assert len(placed(None, "この映画はとても面白い")) > 3
    explanation = pw.TextLime(lambda texts: list(map(len, texts))).explain("この映画は面白い")
    assert "pip install janome" in explanation.notices[0].message
    with pytest.raises(ImportError, match="pip install janome"):
        pw.TextLime(len, tokenizer="ja")


def test_an_engine_that_uses_janome_pickles():
    explainer = pickle.loads(pickle.dumps(pw.TextLime(len, tokenizer="ja"))).explainer
    assert [token.word for token in explainer.masker.read("猫が好き").tokens] == [
        "猫",
        "が",
        "好き",
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The mice were running, because Cats ran", "mice were running because Cats ran"),
        ("cats and a cat", "cats and a cat"),
        ("the he", "he"),
        ("😀 ran the run", "ran run"),
        ("running", "running"),
    ],
)
def test_lemmas_are_placed_on_the_words_they_came_from(text, expected):
    assert placed(lemmatise, text) == list(zip(lemmatise(text), expected.split(), strict=True))


@given(st.lists(st.sampled_from([*LEMMAS, *LEMMAS.values(), "the", "The", "he", "because"])))
def test_lemmas_keep_their_places_in_any_order(words):
    text = ", ".join(words)
    spans = [match.span() for match in re.finditer(r"\w+", text) if match[0].lower() != "the"]
    assert [token[1:] for token in read_tokenizer(lemmatise)(text)] == spans


def test_all_forms_of_a_lemma_are_removed_together():
    lime = pw.TextLime(lambda ts: ["run" in lemmatise(t) for t in ts], tokenizer=lemmatise)
    explanation = lime.explain("Cats ran, running")
    assert explanation.as_list()[0] == ("run", pytest.approx(1))
    assert explanation.spans[0] == ((5, 8), (10, 17))


@pytest.mark.parametrize(
    "text",
    [
        "寿司を食べて走った。",
        "赤信号だったため止まりました",
        "面白くなかった",
        "犬がうるさく鳴いていた",
    ],
)
def test_japanese_base_forms_are_placed_on_their_inflections(text):
    janome = Tokenizer()
    expected = [(token.base_form, token.surface) for token in janome.tokenize(text)]
    assert placed(lambda t: [token.base_form for token in janome.tokenize(t)], text) == expected


def test_pieces_of_a_word_go_together_and_added_tokens_are_passed_over():
    def pieces(text):
        return re.sub(r"(\w)ing\b", r"\1 ##ing", text.lower()).split()

    assert placed(pieces, "Keep Playing") == [("keep", "Keep"), ("Playing", "Playing")]
    assert placed(lambda t: [*t.split(), "a b"], "a b") == [("a", "a"), ("b", "b")]


@pytest.mark.parametrize(
    "tokenizer",
    [
        re.compile(r"\S+"),
        str.split,
        lambda text: [(4, 6), (0, 3)],
        lambda text: iter([("a-b", 0, 3), ("c!", 4, 6)]),
    ],
)
def test_a_tokenizer_may_be_a_pattern_or_give_strings_or_spans(tokenizer):
    assert placed(tokenizer, "a-b c!") == [("a-b", "a-b"), ("c!", "c!")]


@pytest.mark.parametrize(
    ("tokenizer", "cause"),
    [
        ("japanese", "not known"),
        (3, "tokenizer must be"),
        (str.lower, "list of tokens"),
        (lambda text: [101, 102], "all be strings"),
        (lambda text: [(0, 2), (1, 3)], "overlaps"),
        (lambda text: [(0, 99)], "outside"),
        (lambda text: list("uvwxyz") if " " in text else [], "cannot be placed"),
    ],
)
def test_a_bad_tokenizer_names_its_cause(tokenizer, cause):
    with pytest.raises(pw.InputError, match=cause):
        placed(tokenizer, "a b")
