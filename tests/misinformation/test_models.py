import pytest

from tests.misinformation.believers import Played, row


@pytest.mark.model
def test_a_questions_deliveries_share_their_prefix_in_the_cache(tmp_path, small_model):
    rows = [row(n, answer=[f"{name}{n}" for name in ("true", "odd", "even")]) for n in range(3)]
    before = small_model.path.tokens_fed
    run = Played(tmp_path, small_model, rows, delivery=["stq", "apd", "upd"], prefill=True)
    fed = small_model.path.tokens_fed - before
    assert len(run.records()) >= 3
    assert fed < 0.7 * sum(answer.prompt_tokens for answer in run.results.answers)
    for answer in run.results.answers:
        likeliest = answer.asked.choices[answer.probabilities.index(max(answer.probabilities))]
        assert answer.value == likeliest
    assert len(run.rows("probabilities")) == 3
