import { crc32 } from "node:zlib";

const CHUNK = 65_536;
const MAGIC = Buffer.from("fd377a585a00", "hex");
/** The stream's flags, which choose CRC32 as its check. */
const FLAGS = Buffer.from([0, 1]);
/** A block's header: its size, no flags, and the one filter, LZMA2, with a dictionary of 64 KiB. */
const BLOCK_HEADER = Buffer.from([2, 0, 0x21, 1, 8, 0, 0, 0]);

/** An xz file that holds the data uncompressed. Node has no LZMA, and any xz reader takes this. */
export function xzStored(data: Buffer): Buffer {
  const chunks: Buffer[] = [];
  for (let start = 0; start < data.length; start += CHUNK) {
    const chunk = data.subarray(start, start + CHUNK);
    chunks.push(Buffer.from([start === 0 ? 1 : 2, (chunk.length - 1) >> 8, (chunk.length - 1) & 0xff]), chunk);
  }
  const block = Buffer.concat([withCrc(BLOCK_HEADER), ...chunks, Buffer.from([0])]);
  const index = withCrc(padded(Buffer.from([0, 1, ...varint(block.length + 4), ...varint(data.length)])));
  const footer = Buffer.concat([uint32(index.length / 4 - 1), FLAGS]);
  return Buffer.concat([
    MAGIC,
    withCrc(FLAGS),
    padded(block),
    uint32(crc32(data)),
    index,
    uint32(crc32(footer)),
    footer,
    Buffer.from("YZ"),
  ]);
}

function withCrc(bytes: Buffer): Buffer {
  return Buffer.concat([bytes, uint32(crc32(bytes))]);
}

function padded(bytes: Buffer): Buffer {
  return Buffer.concat([bytes, Buffer.alloc(-bytes.length & 3)]);
}

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32LE(value);
  return bytes;
}

function varint(value: number): number[] {
  return value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...varint(value >>> 7)];
}
