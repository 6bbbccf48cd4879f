import pytest

import scenarios
import simulator
from scenarios.registry import report_of
from simulator.errors import BadInput
from simulator.store import Store
from tests.misinformation.believers import Played, row
from tests.mock_server import MockServer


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


def test_a_server_gets_upd_unmerged_and_the_report_says_that_it_may_merge(tmp_path):
    study = scenarios.load("misinformation", delivery="upd", limit=12)
    with MockServer(lambda body: "Option 1") as server:
        simulator.run(study, "openai:mock", db=tmp_path / "runs.db", base_url=server.url)
    assert [message["role"] for message in server.requests[-1]["messages"]] == ["system", *["user"] * 3]
    with Store(tmp_path / "runs.db") as store:
        assert any("may merge them" in note.text for note in report_of(store.results()).notes)


@pytest.mark.parametrize("settings", [{"prefill": True}, {"template": "tags"}])
def test_a_server_refuses_tags_and_prefill(tmp_path, settings):
    study = scenarios.load("misinformation", **settings)
    with MockServer() as server, pytest.raises(BadInput, match="cannot honour"):
        simulator.run(study, "openai:mock", db=tmp_path / "runs.db", base_url=server.url)
