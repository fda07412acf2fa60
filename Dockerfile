# docs/deploying.md describes this image.
ARG BASE=python:3.13-slim

FROM ${BASE} AS build
# Such as "neural,editors".
ARG EXTRAS=
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN python -m venv /opt/seenit \
    && /opt/seenit/bin/pip install --no-cache-dir "/source${EXTRAS:+[$EXTRAS]}"
# These kernels are for the builder's kind of CPU. Another kind compiles its own, once, into /data/cache.
RUN /opt/seenit/bin/seenit warm

FROM ${BASE}
RUN useradd --uid 10001 --user-group --home-dir /data --no-create-home seenit \
    && install -d -o seenit -g seenit -m 750 /data
COPY --from=build /opt/seenit /opt/seenit
COPY --chmod=755 deploy/healthcheck.py /opt/seenit/bin/

# All that is written goes to the volume, so the root can be read-only. Uploads of videos pass through TMPDIR.
ENV PATH=/opt/seenit/bin:$PATH \
    HOME=/data \
    XDG_CACHE_HOME=/data/cache \
    TMPDIR=/data \
    SEENIT_MACHINE=container \
    SEENIT_SERVE_DB=/data/collection \
    SEENIT_SERVE_HOST=0.0.0.0 \
    SEENIT_SERVE_PORT=8000
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
# On another kind of CPU, the first start compiles.
HEALTHCHECK --interval=30s --timeout=10s --start-period=10m CMD ["healthcheck.py"]
ENTRYPOINT ["seenit"]
CMD ["serve"]
