import json
import subprocess
import sys
from pathlib import Path

from tests.benchmarks import recall

CHECKOUT = Path(__file__).parents[3]


def test_the_benchmark_scores_evidence_and_ranks_without_it(tmp_path):
    def run(questions, *options):
        path = tmp_path / "chat.json"
        path.write_text(json.dumps([{"conversation": conversation, "qa": questions}]))
        command = [sys.executable, "-m", recall.__name__, path, "--lexical", *options]
        output = subprocess.check_output(command, cwd=CHECKOUT)
        return [json.loads(line) for line in output.splitlines()]

    conversation = {"session_3_date_time": "9:00 am on 9 May, 2023"}
    for number, text in enumerate(["I keep bees", "It rains"], 1):
        conversation[f"session_{number}_date_time"] = f"1:56 pm on {number} May, 2023"
        turn = {"speaker": "Mira", "dia_id": f"D{number}:1", "text": text}
        conversation[f"session_{number}"] = [turn]

    report = run(
        [
            {"question": "Who has bees?", "category": 1, "evidence": ["D1:1", "D2:1"]},
            {"question": "Who has bees?", "category": 5, "evidence": ["D1:1"]},
            {"question": "Who has bees?", "category": 4, "evidence": ["D9:9"]},
        ]
    )[-1]
    assert (report["recall_at_10"], report["recall_at_20"], report["questions"]) == (0.5, 0.5, 1)
    assert run([{"question": "rain"}, {"question": "soup"}], "--ranked") == [["D2:1"], []]
