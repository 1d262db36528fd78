// A preload that makes a server listen on loopback only, at a free port, and say where.

const net = require("node:net");

const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => console.error(`listening on http://127.0.0.1:${this.address().port}`));
};
