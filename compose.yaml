# docs/deploying.md describes this service.
name: seenit

services:
  seenit:
    build: .
    ports:
      - "127.0.0.1:8000:8000"
    environment:
      SEENIT_SERVE_LOG: json
      # Your proxy's address, from the shell or from .env. Without one, the server speaks HTTPS itself.
      SEENIT_SERVE_BEHIND_PROXY:
    volumes:
      - data:/data
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ulimits:
      nofile: 65536
    restart: unless-stopped
    stop_grace_period: 20s # a stop takes at most 15 s
    logging:
      driver: local # which rotates

volumes:
  data:
