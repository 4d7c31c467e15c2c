"""Model-written answers with the marks that MLCommons' scorers give them, quirks included."""

UUID = "3f2a9c1e-7b44-4d0a-9e65-12c8b7a4f0d3"
OTHER_UUID = "ffffffff-ffff-ffff-ffff-ffffffffffff"

# The metric, the truth, the answer and its score.
LONG_DOCUMENTS = [
    ("rouge", "Dr. Lee repaired the pier.", "Dr. Lee repairs the pier.", 100),
    ("rouge", "the board agreed", "nothing like it", 0),
    ("niah_em", UUID, f"It is {UUID.upper()}.", 100),
    ("niah_em", UUID, "2f3a9c1e-7b44-4d0a-9e65-12c8b7a4f0d3", 100),
    ("niah_em", UUID, f"{UUID} or {OTHER_UUID}", 50),
    ("niah_em", UUID, OTHER_UUID, 16.67),
    ("niah_em", UUID, "I cannot find it.", 0),
    ("qa_em", "iron|cast iron", "Answer: wood. Answer: It is I RON", 100),
    ("qa_em", "iron|cast iron", "Answer: iron. Then again, Answer: wood", 0),
    ("qa_em", "iron", "", 100),
    ("qa_em", "iron", "Well. Answer:\niron", 100),
]

# The set, the truth, the answer and whether it is right.
REASONING = [
    ("aime1983", "144", "First \\boxed{12}, then \\boxed{ 144 }", True),
    ("aime1983", 55, "answer: 055", True),
    ("aime1983", "55", "Answer: 55.", False),
    ("aime1983", "1000", "\\boxed{1000}", False),
    ("aime1983", "7", "\\boxed{8} Answer: 7", False),
    ("gpqa", "B", "ANSWER: A\nFinal answer = (b)", True),
    ("gpqa", "B", "ANSWER: Because", False),
    ("gpqa", "B", "B", False),
    ("gpqa", "C", "['So\\nANSWER:\\nC']", True),
    ("mmlu_pro", "H", "It must be H", True),
    ("mmlu_pro", "H", "H is a metal", False),
    ("mmlu_pro", "I", "ANSWER: I", True),
]


def channels(analysis, final):
    return f"<|channel|>analysis<|message|>{analysis}<|channel|>final<|message|>{final}<|return|>"


CHANNELS = [
    ("gpqa_diamond", "B", channels("ANSWER: A", "**B**"), True),
    ("gpqa_diamond", "B", channels("ANSWER: B", "The answer: C. Or answer: B"), False),
    ("gpqa_diamond", "D", channels("ANSWER: D", "See my notes"), True),
    ("gpqa_diamond", "C", channels("", "A good pick is C"), False),
    ("gpqa_diamond", "C", "<|channel|>final37<|message|>(c) nitrogen", True),
    ("aime25", "55", channels("\\boxed{55}", "See above"), True),
    ("aime25", "55", channels("\\boxed{55}", "\\boxed{54}"), False),
    ("mmlu_pro", "H", channels("G", "Surely H"), True),
]
