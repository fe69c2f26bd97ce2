import { invalidOption } from "../../base/finding.ts";
import { textOrBase64 } from "../../base/input.ts";
import { parseYaml } from "../../base/yaml.ts";
import { fieldsFrom, type Source } from "../fields.ts";
import { isGlobal, readGcfg, type Setting } from "../gcfg.ts";
import { readDocument } from "./documents.ts";
import { readOpenrc } from "./openrc.ts";

/** Credentials in any form that operators hold them in, as text or base64. */
export function readCredentialsFile(option: string, raw: string, cloud: string): Source {
  const text = textOrBase64(option, raw);
  const source = readByForm(option, text, cloud);
  if (Object.keys(source.fields).length > 0 || source.gaps?.region) return { ...source, isFile: true };
  throw invalidOption(
    option,
    "holds no OpenStack credentials",
    "give the content of a clouds.yaml, an openrc or a cloud.conf",
  );
}

function readByForm(option: string, text: string, cloud: string): Source {
  if (/^[ \t]*\[[ \t]*Global[ \t]*\]/im.test(text)) return fromCloudConf(option, readGcfg(option, text));
  if (/^[ \t]*((export|readonly|declare -x|typeset -x)[ \t]+)?OS_\w+[ \t]*=/im.test(text))
    return readOpenrc(option, text);
  return readDocument(option, parseYaml(option, text), cloud);
}

export function fromCloudConf(origin: string, settings: readonly Setting[]): Source {
  const fields = fieldsFrom(
    origin,
    settings.filter(isGlobal).map(({ key, value }) => [key, value]),
  );
  return {
    origin,
    fields,
    note: settings.every(isGlobal) ? undefined : `${origin}: move all but [Global] to extra-cloud-conf`,
  };
}
