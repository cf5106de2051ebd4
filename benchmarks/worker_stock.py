"""The baseline of `worker`: a stock Faust agent that does nothing. It prints each hundredth event's number."""

import sys

import faust

if __name__ == "__main__":
    broker, topic = sys.argv[1:]
    app = faust.App(
        f"{topic}-stock",
        broker=f"kafka://{broker}",
        value_serializer="raw",
        web_enabled=False,
        topic_disable_leader=True,
    )

    @app.agent(app.topic(topic))
    async def empty(values):
        count = 0
        async for _ in values:
            count += 1
            if count % 100 == 0:
                print(f" {count}", file=sys.__stdout__, flush=True)

    faust.Worker(app, loglevel="ERROR", quiet=True).execute_from_commandline()
