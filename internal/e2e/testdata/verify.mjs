// usage: verify.mjs FOLDER CHECKPOINT KEY
import { createHash, createPublicKey, verify } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { zstdDecompressSync } from "node:zlib";

const [folder, checkpoint, key] = process.argv.slice(2);
const need = (holds, problem) => {
  if (!holds) throw new Error(problem);
};

const [text, signature] = readFileSync(checkpoint, "utf8").split(/(?<=\n)\n/);
const x = Buffer.from(key.split("+").slice(2).join("+"), "base64").subarray(1).toString("base64url");
const publicKey = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
need(verify(null, Buffer.from(text), publicKey, Buffer.from(signature.split(" ")[2], "base64").subarray(4)), "bad signature");
const vouched = new Set(text.split("\n").filter((line) => line.startsWith("chain ")));

const heads = new Map();
let records = 0;
for (const name of readdirSync(folder).filter((name) => /\d+\.jsonl(\.zst)?$/.test(name)).sort()) {
  const bytes = readFileSync(`${folder}/${name}`);
  for (const line of (name.endsWith(".zst") ? zstdDecompressSync(bytes) : bytes).toString().split("\n").slice(0, -1)) {
    const { chain, seq, prev, hash } = JSON.parse(line);
    const last = heads.get(chain) ?? { seq: 0, hash: "0".repeat(64) };
    need(createHash("sha256").update(line.slice(0, -75)).digest("hex") === hash, `record ${seq} was edited`);
    need(seq === last.seq + 1 && prev === last.hash, `record ${seq} is out of place`);
    heads.set(chain, { seq, hash });
    vouched.delete(`chain ${chain} ${seq} ${hash}`);
    records++;
  }
}
need(vouched.size === 0, "the log does not hold what the checkpoint vouches for");
console.log(`${records} records verify`);
