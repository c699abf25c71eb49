// The real `firebase mcp` on loopback services, and ways to look at and change their data behind Backstep's back.
import fs from 'node:fs'
import path from 'node:path'
import { firebase as toolSet } from '../../scripts/support/tool-set.js'
import { connectRaw } from './mcp.js'
import { repository } from './sandbox.js'
import { until } from './wait.js'

const support = (name) => path.join(repository, 'tests/support', name)
const ORIGINS = [
  'IDENTITY',
  'REMOTE_CONFIG',
  'SERVICE_USAGE',
  'CLOUDBILLING',
  'TOKEN',
  'RESOURCEMANAGER',
  'MESSAGING_CONFIG',
  'API',
]

const firebaseTools = toolSet.path('firebase-tools')
export const firebaseCli = path.join(firebaseTools, 'lib/bin/firebase.js')

/** `BACKSTEP_TEST_FIRESTORE` names the emulator's jar; empty, it means none. */
export const firestoreEmulator =
  process.env.BACKSTEP_TEST_FIRESTORE ??
  ['/usr/lib', '/usr/share', '/opt']
    .map(
      (place) => `${place}/google-cloud-sdk/platform/cloud-firestore-emulator/cloud-firestore-emulator.jar`,
    )
    .find(fs.existsSync)

/** The files that make a folder a Firebase project. */
export const projectFiles = (id, folder = '.') => ({
  [`${folder}/firebase.json`]: '{}',
  [`${folder}/.firebaserc`]: JSON.stringify({ projects: { default: id } }),
})

export async function startFirebase(box) {
  const refused = path.join(box.root, 'refused-hosts')
  const offline = {
    NODE_OPTIONS: `--require ${JSON.stringify(support('loopback-only.cjs'))}`,
    REFUSED_HOSTS: refused,
    METADATA_SERVER_DETECTION: 'none',
    NO_GCE_CHECK: 'true',
    CI: '1',
  }
  const argv = [process.execPath, support('firebase-api.js'), firebaseTools, firestoreEmulator ?? '']
  const api = connectRaw(box, argv, { env: offline })
  const url = await until(() => api.lines().find((line) => line.startsWith('http:')), api.stderr)
  const send = async (method, route, body) =>
    (await fetch(url + route, { method, body: JSON.stringify(body) })).json()
  const accounts = (project, verb, body) => send('POST', `/v1/projects/${project}/accounts${verb}`, body)
  return {
    url,
    /** For `firebase mcp`. */
    env: {
      ...offline,
      ...Object.fromEntries(ORIGINS.map((name) => [`FIREBASE_${name}_URL`, url])),
      FIRESTORE_URL: url,
      DEVELOPER_KNOWLEDGE_URL: `${url}/other`,
      FIREBASE_DATACONNECT_URL: `${url}/other`,
      FIREBASE_TOKEN: 'dummy',
    },
    refusedHosts: () => (box.exists(refused) ? box.read(refused) : ''),
    control: (wishes) => send('POST', '/control', wishes),
    documents: {
      get: async (name) => {
        const document = await send('POST', '/direct/get_document', { name })
        return document.error ? null : (document.fields ?? {})
      },
      set: (name, fields) => send('POST', '/direct/update_document', { document: { name, fields } }),
      patch: (name, fields) => send('POST', '/direct/update_document', patch(name, fields)),
    },
    data: {
      get: (place) => send('GET', `${place}.json`),
      set: (place, value) => send('PUT', `${place}.json`, value),
    },
    config: {
      get: (project) => send('GET', `/v1/projects/${project}/remoteConfig`),
      set: (project, template) => send('PUT', `/v1/projects/${project}/remoteConfig`, template),
    },
    users: {
      async get(project, uid) {
        const [user] = (await accounts(project, ':lookup', { localId: [uid] })).users
        return { disabled: user.disabled ?? false, claims: JSON.parse(user.customAttributes ?? '{}') }
      },
      async set(project, localId, claims, disableUser = false) {
        await accounts(project, '', { localId })
        await accounts(project, ':update', { localId, disableUser, customAttributes: JSON.stringify(claims) })
      },
    },
  }
}

/** The arguments of an `update_document` that writes these fields alone. */
export function patch(name, fields) {
  return { document: { name, fields }, updateMask: { fieldPaths: Object.keys(fields) } }
}
