import re
import subprocess
import sys
from pathlib import Path

DEMO = Path(__file__).parent.parent / "examples" / "demo.py"


NEEDED = {
    "what do you know about me?": ["David", "shellfish", "Bristol", "Quillon"],
    "where did we leave off?": ["retry storms", "The ending is still to do"],
    "anything coming up?": ["piano exam", "Lisbon"],
    "what oven temperature did you tell me for the bread?": ["240°C"],
}


def test_the_second_process_gives_both_models_what_they_need(tmp_path):
    run = subprocess.run([sys.executable, DEMO], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    told, asked = run.stdout.split("Process 2")
    assert "scripted" in told
    prompts = re.findall(r"Through (\w+), the LLM is given:\n((?:  \|.*\n)+)", asked)
    assert [framework for framework, _ in prompts] == ["LangChain", "LlamaIndex"] * 4
    for _, prompt in prompts:
        recalled = re.search(r"<memories>.*</memories>", prompt, re.DOTALL)[0]
        (needed,) = [words for question, words in NEEDED.items() if question in prompt]
        assert [word for word in needed if word not in recalled] == []
        assert not re.search("beekeeper|pirate", recalled)
    assert not list(tmp_path.iterdir())
