FROM python:3.14-slim-trixie AS runtime

# numba's cache is tied to a processor model, so the kernels are built for a baseline that every host has.
FROM runtime AS cpu-amd64
ENV NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES=""
FROM runtime AS cpu-arm64
ENV NUMBA_CPU_NAME=generic

FROM cpu-${TARGETARCH} AS base

FROM base AS build
COPY . /source
RUN sh /source/deploy/image/install /opt/detector

FROM base
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /data detector \
    && install --directory --owner detector --group detector /data
COPY --from=build /opt/detector /opt/detector
ENV PATH=/opt/detector/bin:$PATH NUMBA_CACHE_DIR=/tmp/kernels PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /data
EXPOSE 9310 9320
ENTRYPOINT ["start"]
CMD ["run"]
