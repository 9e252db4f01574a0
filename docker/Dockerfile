# The libraries for Airflow and every stage. The workspace, with its code and params, is mounted at /workspace.
# EXTRAS=production,gpu adds CUDA's libraries; the host brings the driver.
FROM python:3.12-slim-bookworm

ARG EXTRAS=production
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl git tini \
    && rm -rf /var/lib/apt/lists/*

RUN --mount=type=bind,target=/source,rw --mount=type=cache,target=/root/.cache/uv \
    pip install --no-cache-dir uv==0.14.0 \
    && cd /source \
    && uv pip install --system --compile-bytecode --link-mode=copy --constraint constraints.txt ".[${EXTRAS}]"

RUN useradd --create-home --uid 50000 pancan && install --directory --owner=pancan /var/lib/pancan
USER pancan
WORKDIR /var/lib/pancan
ENTRYPOINT ["tini", "-g", "--"]
