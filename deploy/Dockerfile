# Every Wick daemon, and natsctl. `make image` lays the context out: static binaries, certificate authorities
# and time zones for users' programs, and folders that any user may write.
FROM scratch
COPY . /
ENV PATH=/usr/local/bin HOME=/tmp
USER 65532:65532
CMD ["wick-nm"]
