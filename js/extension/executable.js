// Where the executable is, for an extension that is loaded from the npm package. `setup` writes its own in this place.
import { nativePath } from '../native.cjs'

export const executable = () => nativePath('backstep')
