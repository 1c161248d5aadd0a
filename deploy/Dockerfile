# From the repository's root:
#   docker build -f deploy/Dockerfile -t radobs:0.1.0 .
#   docker build -f deploy/Dockerfile --target gpu -t radobs:0.1.0-gpu .
FROM python:3.11-slim-bookworm AS build
ENV PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/radobs/bin:$PATH
WORKDIR /src
COPY . .
RUN python -m venv /opt/radobs && pip install --no-cache-dir --constraint constraints.txt '.[cluster,postgres]'

# torch's wheels bring the CUDA libraries, so the host needs only the driver and the NVIDIA container toolkit.
FROM build AS build-gpu
RUN pip install --no-cache-dir --constraint constraints.txt '.[cluster,gpu,postgres]'

FROM python:3.11-slim-bookworm AS base
RUN groupadd --gid 10001 radobs \
    && useradd --uid 10001 --gid 10001 --no-log-init --home-dir /tmp --shell /usr/sbin/nologin radobs \
    && install -d -o radobs -g radobs -m 0700 /var/lib/radobs
ENV PATH=/opt/radobs/bin:$PATH PYTHONUNBUFFERED=1 RADOBS_DATA_DIR=/var/lib/radobs
USER 10001:10001
WORKDIR /var/lib/radobs
VOLUME /var/lib/radobs
# The service binds to loopback until the settings say otherwise, as those of Compose and Kubernetes do.
EXPOSE 2575 8080
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/healthz', timeout=5)"]
ENTRYPOINT ["radobs"]
CMD ["serve"]

FROM base AS gpu
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=build-gpu /opt/radobs /opt/radobs

FROM base AS cpu
COPY --from=build /opt/radobs /opt/radobs
