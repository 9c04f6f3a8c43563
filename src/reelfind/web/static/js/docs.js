// The OpenAPI description as a page.

import { request, signIn } from "./api.js";
import { h, prose } from "./dom.js";

/** @import { Child } from "./types.js" */

/**
 * @typedef {object} Schema
 * @property {string} [$ref]
 * @property {string} [type]
 * @property {string} [description]
 * @property {unknown} [default]
 * @property {unknown[]} [enum]
 * @property {Schema[]} [anyOf]
 * @property {Schema} [items]
 * @property {Schema[]} [prefixItems]
 * @property {Record<string, Schema>} [properties]
 * @property {Schema | boolean} [additionalProperties]
 * @property {string[]} [required]
 */
/** @typedef {Record<string, {schema?: Schema}>} Content By media type. */
/**
 * @typedef {object} Operation
 * @property {string[]} tags
 * @property {string} description
 * @property {{name: string, in: string, required: boolean, description?: string, schema: Schema}[]} [parameters]
 * @property {{content: Content}} [requestBody]
 * @property {Record<string, {content?: Content}>} responses
 */

await signIn();
const response = await request("/openapi.json").catch((error) => {
  document.querySelector("main").append(h("p", prose(error.message)));
  throw error;
});
/** @type {{paths: Record<string, Record<string, Operation>>, components: {schemas: Record<string, Schema>}}} */
const description = await response.json();
/** @type {(parts: Child[], between: string) => Child[]} */
const joined = (parts, between) => parts.flatMap((part, index) => (index ? [between, part] : [part]));

/**
 * @param {Schema} schema
 * @returns {Child}
 */
function typeOf(schema = {}) {
  const name = schema.$ref?.split("/").at(-1);
  if (name) return h("a", { href: `#${name}` }, name);
  if (schema.anyOf) return joined(schema.anyOf.map(typeOf), " | ");
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  if (schema.type === "array")
    return ["[", joined((schema.prefixItems ?? [schema.items]).map(typeOf), ", "), "]"];
  if (typeof schema.additionalProperties === "object")
    return ["{string: ", typeOf(schema.additionalProperties), "}"];
  return schema.type ?? "any";
}

/**
 * @param {string} name
 * @param {Schema} schema
 * @param {boolean} required
 * @param {string} note
 */
function row(name, schema, required, note) {
  const fallback = schema?.default !== undefined && ` = ${JSON.stringify(schema.default)}`;
  return h(
    "tr",
    h("th", name, !required && h("span.muted", "?")),
    h("td", h("code", typeOf(schema), fallback)),
    h("td.muted", note),
  );
}

/**
 * @param {string} method
 * @param {string} path
 * @param {Operation} details
 */
function operation(method, path, { description: text, parameters = [], requestBody, responses }) {
  /** @type {(label: string, content?: Content) => Child} */
  const contents = (label, content = {}) =>
    Object.entries(content).map(([type, { schema }]) => row(label, schema, true, type));
  const [status, answer] = Object.entries(responses)[0];
  return h(
    "article",
    h("h3", h("span.method", method.toUpperCase()), h("code", path)),
    h("p", prose(text)),
    h(
      "table",
      parameters.map((one) => row(one.name, one.schema, one.required, one.description ?? `in the ${one.in}`)),
      contents("body", requestBody?.content),
      contents(`→ ${status}`, answer.content),
    ),
  );
}

const operations = Object.entries(description.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, details]) => ({ method, path, details })),
);
const main = document.querySelector("main");
for (const [tag, own] of Map.groupBy(operations, ({ details }) => details.tags[0])) {
  main.append(h("h2", tag), ...own.map(({ method, path, details }) => operation(method, path, details)));
}
main.append(h("h2", "Shapes"));
for (const [name, shape] of Object.entries(description.components.schemas)) {
  const rows = Object.entries(shape.properties ?? {}).map(([own, schema]) =>
    row(own, schema, shape.required?.includes(own), schema.description),
  );
  main.append(
    h(
      "article",
      { id: name },
      h("h3", name),
      h("p", prose(shape.description ?? "")),
      rows.length ? h("table", rows) : h("code", typeOf(shape)),
    ),
  );
}
