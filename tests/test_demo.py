import re
import subprocess
import sys
from pathlib import Path

import pytest

DEMO = Path(__file__).parent.parent / "examples" / "demo.py"


NEEDED = {
    "what do you know about me?": ["David", "shellfish", "Bristol", "Quillon"],
    "where did we leave off?": ["retry storms", "The ending is still to do"],
    "anything coming up?": ["piano exam", "Lisbon"],
    "what oven temperature did you tell me for the bread?": ["240°C"],
}


@pytest.fixture(scope="module")
def prompts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    run = subprocess.run([sys.executable, DEMO], cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    told, asked = run.stdout.split("Process 2")
    assert "scripted" in told and not list(folder.iterdir())
    return re.findall(r"Through (\w+), the LLM is given:\n((?:  \|.*\n)+)", asked)


def test_the_second_process_gives_both_models_what_they_need(prompts):
    assert [framework for framework, _ in prompts] == ["LangChain", "LlamaIndex"] * 4
    for _, prompt in prompts:
        recalled = re.search(r"<memories>.*</memories>", prompt, re.DOTALL)[0]
        (needed,) = [words for question, words in NEEDED.items() if question in prompt]
        assert [word for word in needed if word not in recalled] == []
        assert not re.search("beekeeper|pirate", recalled)


def test_homework_is_in_no_prompt(prompts):
    assert not any("peanut" in prompt for _, prompt in prompts)
