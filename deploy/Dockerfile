FROM python:3.11.14-slim-bookworm AS base

FROM base AS build
# For a dependency that has no wheel for this processor.
RUN apt-get update && apt-get install --yes --no-install-recommends build-essential
WORKDIR /source
COPY README.md constraints.txt pyproject.toml ./
COPY pipeline pipeline
RUN --mount=type=cache,target=/root/.cache/pip \
    python -m venv /opt/evalstream && /opt/evalstream/bin/pip install --constraint constraints.txt '.[openai]'

FROM base
RUN useradd --uid 10001 --create-home evalstream && install -d -o evalstream /data
COPY --from=build /opt/evalstream /opt/evalstream
ENV PATH=/opt/evalstream/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
# The embedded store, if it is used, goes here.
WORKDIR /data
EXPOSE 8321
ENTRYPOINT ["evalstream"]
CMD ["serve", "--host", "0.0.0.0"]
