FROM python:3.11-slim-bookworm AS build
ENV PIP_NO_CACHE_DIR=1 PATH=/opt/fixbase/bin:$PATH
# First, or the next step would take PyPI's torch with several gigabytes of CUDA. The version is that of install.sh.
RUN python -m venv /opt/fixbase && pip install --upgrade pip \
    && pip install torch==2.13.0 --index-url https://download.pytorch.org/whl/cpu
COPY . /source
RUN pip install "/source[postgres,slack,mcp]"
ARG MODEL=""
RUN FIXBASE_MODEL="$MODEL" fixbase model save /opt/model --kb /tmp/kb && chmod -R a+rX /opt/model

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --create-home fixbase && install -d -o fixbase -g fixbase -m 700 /data
COPY --from=build /opt/fixbase /opt/fixbase
COPY --from=build /opt/model /opt/model
ENV PATH=/opt/fixbase/bin:$PATH \
    FIXBASE_KB=/data \
    FIXBASE_MODEL=/opt/model \
    FIXBASE_HOST=0.0.0.0 \
    FIXBASE_PORT=8080
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['FIXBASE_PORT']), timeout=5); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["fixbase"]
CMD ["serve"]
