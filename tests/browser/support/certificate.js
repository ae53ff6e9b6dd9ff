// Certificates for servers on loopback.

import { execFileSync } from "node:child_process";
import { join } from "node:path";

/**
 * Writes a self-signed certificate for 127.0.0.1 and its key into `dir`, as PEM files named after
 * `commonName`. A client can trust the certificate as its own authority.
 * @param {string} dir
 * @param {string} commonName
 * @returns {{certificate: string, key: string}} Their paths.
 */
export function selfSigned(dir, commonName) {
  const certificate = join(dir, `${commonName}.crt`);
  const key = join(dir, `${commonName}.key`);
  const command = [
    ["req", "-x509", "-days", "2", "-nodes"],
    ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"],
    ["-subj", `/CN=${commonName}`, "-addext", "subjectAltName=IP:127.0.0.1"],
    ["-out", certificate, "-keyout", key],
  ];
  execFileSync("openssl", command.flat(), { stdio: "pipe" });
  return { certificate, key };
}
