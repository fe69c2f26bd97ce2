import { X509Certificate } from "node:crypto";

/** Every certificate in the text, in canonical PEM. Undefined if there is none or one is damaged. */
export function certificatesIn(text: string): string | undefined {
  const blocks = text.split("-----BEGIN CERTIFICATE-----").slice(1);
  if (text.split("END CERTIFICATE").length - 1 !== blocks.length) return undefined;
  try {
    const chain = blocks.map((block) => {
      const [body = ""] = block.split("-----END CERTIFICATE-----");
      return new X509Certificate(Buffer.from(body.replaceAll("\\n", ""), "base64")).toString();
    });
    return chain.join("") || undefined;
  } catch {
    return undefined;
  }
}

/** When the first certificate in the text expires. */
export function expiryOfCertificate(text: string | undefined): number | undefined {
  const pem = text && certificatesIn(text);
  return pem ? new X509Certificate(pem).validToDate.getTime() : undefined;
}
