"""Step 1: sample web-style prose from DistilGPT2 into WORK/sampled-PART.jsonl.

The text only has to read like English with names in natural places; the facts in it are invented.
"""

import argparse
import json
import random
from pathlib import Path

import torch  # type: ignore[import-not-found, import-untyped, unused-ignore]
import transformers  # type: ignore[import-not-found, import-untyped, unused-ignore]

MODEL = "distilbert/distilgpt2"
BATCH, PROMPT_TOKENS, NEW_TOKENS, TOP_K = 192, 4, 60, 200
NEWS_AND_LAW = """
The court heard that|The applicant, Mr|In the case of|The defendant,|The plaintiff alleges that
On appeal, Judge|Counsel for the respondent|The witness told the|Pursuant to Section
This Agreement is made between|The Board of Directors|The company's chief executive,
Shares of the company|The bank said on|According to the filing,|Quarterly revenue at
The fund is managed by|Police said the victim,|A spokeswoman for the|The study, led by
She was born in|He is survived by|The film stars|The novel, written by|The album features
In the second half,|The coach praised|The senator from|The mayor of|The species is found
The patient was seen by|Dr. Sarah|Dear Mr.|Hi everyone, my name|Thanks to my friend
I talked to my|lol i love how|omg did you see|Happy birthday to|I can't believe that
Why does everyone hate|My favorite character is|haha yeah i think|Posted by|Photo by
Our team includes|Please contact|The new version of|To install the|Product Description:
Terms and Conditions|Top 10 Best|The recipe calls for|The village lies|The war began when
"We are very pleased,"|In an interview,|Her husband,|His daughter|The award went to
Customer Reviews|The insurance policy covers|The meeting was chaired by|When I met|Last night,
"""
STORIES_AND_TALK = """
The son of Sir|He studied under|She married|In 1887,|In 1962, he joined|The band was formed by
It was directed by|The cast includes|He was succeeded by|The church was designed by|King Henry
The theory was proposed by|As the philosopher|The painting, by|The town was named after
"Come here," said|"I don't know," Anna|She looked at|When Tom and|Old Mrs.|Captain|Uncle
He turned to|Chapter 3 |Results: 1.|Scorers:|Foreign Minister|Prime Minister|Analyst
References 1.|We thank|Acknowledgements|Speakers include|Written by|Q: So|Hey guys, so my
My boyfriend|So my sister|dude, remember when|Honestly I think|RT @|Shout out to|I love you
Imagine if|This song is so|Can we talk about|Who else thinks|Not gonna lie,|wtf is wrong with
Thanks for the reply,|Hi John,|Subject: Re:|From:|Name:|Invoice Number:|Job Title:|Error:
Account Summary|Privacy Policy|Safety Data Sheet|Features and Specifications|The API returns
Notice is hereby given|The Lender shall|Our hotel is|The menu features|Symptoms include
"""
PARTS = {1: NEWS_AND_LAW, 2: STORIES_AND_TALK}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--part", type=int, choices=PARTS, required=True)
    parser.add_argument("--batches", type=int, default=70)
    args = parser.parse_args()
    rng = random.Random(args.part)
    torch.manual_seed(args.part)
    torch.set_grad_enabled(False)
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL).to(torch.bfloat16).eval()
    prompts = [tokenizer.encode(p) for p in PARTS[args.part].strip().replace("\n", "|").split("|")]
    with (args.work / f"sampled-{args.part}.jsonl").open("w", encoding="utf-8") as out:
        for _ in range(args.batches):
            # Sampling fills short prompts up, so that a batch needs no padding.
            rows = [list(rng.choice(prompts)) for _ in range(BATCH)]
            cache = None
            for at in range(PROMPT_TOKENS + NEW_TOKENS):
                last = torch.tensor([[row[at]] for row in rows])
                step = model(last, past_key_values=cache, use_cache=True)
                cache = step.past_key_values
                best, ids = step.logits[:, -1].float().topk(TOP_K)
                picked = ids.gather(1, (best / 0.9).softmax(-1).multinomial(1))
                for row, token in zip(rows, picked[:, 0].tolist(), strict=True):
                    if len(row) == at + 1:
                        row.append(token)
            for row in rows:
                text = tokenizer.decode(row).split(tokenizer.eos_token)[0]
                out.write(json.dumps(text.rpartition(" ")[0].strip()) + "\n")
            out.flush()


if __name__ == "__main__":
    main()
