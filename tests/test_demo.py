import re
import subprocess
import sys
from pathlib import Path

DEMO = Path(__file__).parent.parent / "examples" / "demo.py"


def test_the_second_process_gives_both_models_the_name(tmp_path):
    run = subprocess.run([sys.executable, DEMO], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    told, asked = run.stdout.split("Process 2")
    assert "scripted" in told
    prompts = dict(re.findall(r"Through (\w+), the LLM is given:\n((?:  \|.*\n)+)", asked))
    assert prompts.keys() == {"LangChain", "LlamaIndex"}
    for prompt in prompts.values():
        recalled = re.search(r"<memories>.*</memories>", prompt, re.DOTALL)[0]
        assert "David" in recalled
        assert "David" not in prompt.replace(recalled, "")
        assert "What is my name?" in prompt
    assert not list(tmp_path.iterdir())
