import os


def run(step):
    return {"ANSWER": step.pin("answer", lambda: os.environ.get("ANSWER", "old"), basis="any")}
