# From the repository's root: docker build -f deploy/Dockerfile -t rapport .
# The dashboard listens on the container's loopback. To reach it from the host's, run the image with
#   --env RAPPORT_DASHBOARD_HOST=0.0.0.0 --publish 127.0.0.1:8643:8643
# Debian rather than Alpine, because the embedded Redis server is built for glibc.
ARG BASE=python:3.13-slim-trixie

FROM ${BASE} AS build
ARG EXTRAS=postgres
WORKDIR /src
COPY . .
RUN python -m venv --without-pip /opt/rapport \
 && python -m pip --python /opt/rapport/bin/python install --no-cache-dir --constraint deploy/constraints.txt ".[${EXTRAS}]"

FROM ${BASE}
RUN useradd --uid 10001 --user-group --home-dir /data --no-create-home --shell /usr/sbin/nologin rapport \
 && install --directory --owner rapport --group rapport --mode 700 /data
COPY --from=build /opt/rapport /opt/rapport
ENV PATH=/opt/rapport/bin:$PATH RAPPORT_HOME=/data HOME=/data PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /data
VOLUME /data
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s \
  CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8642, timeout=5); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["rapport"]
CMD ["run"]
