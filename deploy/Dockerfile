# hutchd, and the hutch that it puts into each pod. From the top of the checkout:
#
#   docker build --file deploy/Dockerfile --tag registry.example.com/hutch:1 .
ARG GO_IMAGE=golang:1.26
FROM $GO_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /out/ ./cmd/hutch ./cmd/hutchd

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/ /usr/local/bin/
ENV PATH=/usr/local/bin
USER 65534:65534
EXPOSE 7878
ENTRYPOINT ["hutchd"]
