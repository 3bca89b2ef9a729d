# Redis and MongoDB for `pentad crawl`. They have no password, so only this machine can reach them.
services:
  redis:
    image: redis:8
    command: redis-server --appendonly yes
    ports: ["127.0.0.1:6379:6379"]
    volumes: [redis:/data]
  mongo:
    image: mongo:8
    ports: ["127.0.0.1:27017:27017"]
    volumes: [mongo:/data/db]

volumes:
  redis:
  mongo:
