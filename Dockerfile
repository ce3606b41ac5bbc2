# Any image with Go 1.26, make, git and CA roots will do.
ARG BUILDER=golang:1.26

FROM ${BUILDER} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make install DESTDIR=/image PREFIX=/usr \
	&& install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
	&& install -d -m 1777 /image/tmp \
	&& install -d -m 700 /volume/data

FROM scratch
COPY --from=build /image/ /
COPY --from=build --chown=65532:65532 /volume/ /
USER 65532:65532
ENV STATE_DIRECTORY=/data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=30s --timeout=10s --start-period=10s CMD ["/usr/bin/seedd", "health", "http://127.0.0.1:8080/healthz"]
ENTRYPOINT ["/usr/bin/seedd"]
CMD ["serve", "--listen", ":8080"]
