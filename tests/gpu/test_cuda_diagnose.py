"""`diagnose` around a step that only queues its work."""

import pytest

import headrace as hr

pytestmark = pytest.mark.may_skip

STEP_CYCLES = 2 * 10**7


def test_with_sync_the_gpus_work_counts_and_without_it_the_advice_asks_for_it(torch):
    def step(_):
        torch.cuda._sleep(STEP_CYCLES)

    assert "keeps up" in hr.diagnose(range(100), step, sync=torch.cuda.synchronize, seconds=0.2).advice
    assert "pass sync=torch.cuda.synchronize" in hr.diagnose(range(100), lambda _: None, seconds=0.01).advice
