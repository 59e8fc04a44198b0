//! Every parameter, declared once. Type checks, suggestions, defaults and the reference page all come from here.
//!
//! In a key, `#` stands for an index and `@` for `x`, `y` or `z`.

use std::sync::LazyLock;

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Flag,
    /// From the first value to the second.
    Integer(i64, i64),
    Real,
    Positive,
    NotNegative,
    /// A number, or a formula.
    Field,
    Text,
    /// A name, or the code that MFC has for it.
    Choice(&'static [(&'static str, i64)]),
}

pub struct Parameter {
    pub key: &'static str,
    pub kind: Kind,
    /// As JSON; empty if the parameter must be given where it is used.
    pub default: &'static str,
    pub meaning: &'static str,
}

use Kind::*;

const MANY: i64 = i32::MAX as i64;

#[rustfmt::skip]
pub const CONDITIONS: &[(&str, i64)] = &[
    ("periodic", -1), ("reflective", -2), ("extrapolation", -3), ("riemann_extrapolation", -4),
    ("characteristic_slip_wall", -5), ("non_reflecting", -6), ("subsonic_inflow", -7), ("subsonic_outflow", -8),
    ("force_free_outflow", -9), ("constant_pressure_outflow", -10), ("supersonic_inflow", -11),
    ("supersonic_outflow", -12), ("slip_wall", -15), ("no_slip_wall", -16), ("dirichlet", -17),
];
#[rustfmt::skip]
const PATCH_SHAPES: &[(&str, i64)] = &[
    ("segment", 1), ("circle", 2), ("rectangle", 3), ("half_plane", 4), ("ellipse", 5), ("sphere", 8), ("cuboid", 9),
    ("cylinder", 10), ("half_space", 11), ("ellipsoid", 12), ("fourier_outline", 13), ("spherical_harmonics", 14),
    ("pulse_segment", 16), ("taylor_green", 20), ("model", 21),
];
#[rustfmt::skip]
const BODY_SHAPES: &[(&str, i64)] = &[
    ("circle", 2), ("rectangle", 3), ("airfoil", 4), ("flat_model", 5), ("ellipse", 6), ("sphere", 8), ("cuboid", 9),
    ("cylinder", 10), ("wing", 11), ("model", 12), ("voxels", 100),
];
const SAMPLES: &[(&str, i64)] =
    &[("uint8", 1), ("uint16", 2), ("int16", 3), ("int32", 4), ("float32", 5), ("float64", 6)];
const LIMITERS: &[(&str, i64)] =
    &[("unlimited", 0), ("minmod", 1), ("mc", 2), ("van_albada", 3), ("van_leer", 4), ("superbee", 5)];

macro_rules! parameters {
    ($($group:literal { $($key:literal $kind:expr, $default:literal $meaning:literal;)* })*) => {
        /// The parameters, under the headings of the reference page.
        pub const GROUPS: &[(&str, &[Parameter])] =
            &[$(($group, &[$(Parameter { key: $key, kind: $kind, default: $default, meaning: $meaning }),*])),*];
    };
}

parameters! {
    "Grid" {
        "m" Integer(1, MANY), "" "Cells along x, minus one.";
        "n" Integer(0, MANY), "0" "Cells along y, minus one; 0 in 1D.";
        "p" Integer(0, MANY), "0" "Cells along z, minus one; 0 in 1D and 2D.";
        "@_domain%beg" Real, "" "Low end of the domain.";
        "@_domain%end" Real, "" "High end of the domain.";
        "cyl_coord" Flag, "false" "2D flow about the x axis, with y the radius.";
        "stretch_@" Flag, "false" "Widen the cells outside `@_a` … `@_b`. The domain grows.";
        "a_@" Positive, "" "Strength of the stretching.";
        "@_a" Real, "" "Where the uniform part begins.";
        "@_b" Real, "" "Where the uniform part ends.";
        "loops_@" Integer(0, 1000), "1" "Times that the stretching is applied.";
    }
    "Time" {
        "dt" Positive, "" "The fixed step.";
        "t_step_start" Integer(0, i64::MAX), "0" "First step's number; above 0, continue from that save.";
        "t_step_stop" Integer(0, i64::MAX), "" "Last step's number.";
        "t_step_save" Integer(1, i64::MAX), "" "Steps between saves.";
        "cfl_adap_dt" Flag, "false" "Choose each step from the CFL number.";
        "cfl_const_dt" Flag, "false" "Choose the first step from the CFL number, and keep it.";
        "cfl_target" Positive, "" "The CFL number, at most 1.";
        "n_start" Integer(0, i64::MAX), "0" "With a CFL step: above 0, continue from that save.";
        "t_stop" Positive, "" "With a CFL step: the end time.";
        "t_save" Positive, "" "With a CFL step: the time between saves.";
        "time_stepper" Choice(&[("rk1", 1), ("rk2", 2), ("rk3", 3)]), "" "Strong-stability-preserving Runge-Kutta scheme.";
        "run_time_info" Flag, "false" "Stop if a step's convective or viscous CFL number exceeds 1.";
    }
    "Fluids" {
        "model_eqns" Choice(&[("5eq", 2)]), "2" "The five-equation model.";
        "num_fluids" Integer(1, 32), "1" "Number of fluids.";
        "fluid_pp(#)%gamma" Positive, "" "1/(γ − 1).";
        "fluid_pp(#)%pi_inf" Real, "0" "γ·π∞/(γ − 1), in Pa.";
        "fluid_pp(#)%qv" Real, "0" "Reference energy, in J/kg.";
        "fluid_pp(#)%cv" NotNegative, "0" "Heat capacity at constant volume; needed with `k_therm`.";
        "fluid_pp(#)%k_therm" NotNegative, "0" "Thermal conductivity, in W/(m K). Not with chemistry.";
        "fluid_pp(#)%Re(#)" Positive, "" "1/μ (index 1) and 1/μ_bulk (index 2). With chemistry the first only limits the step.";
        "fluid_pp(#)%eos" Choice(&[("stiffened_gas", 1)]), "1" "Equation of state.";
        "viscous" Flag, "false" "Viscous stress.";
        "mpp_lim" Flag, "false" "Form mixture properties from densities and volume fractions brought into range.";
        "alt_soundspeed" Flag, "false" "Wood's sound speed and Kapila's compaction term; needs HLLC and 2 or 3 fluids.";
        "mixture_err" Flag, "false" "Let a liquid that is pulled past its tensile limit carry on with no sound speed.";
    }
    "Scheme" {
        "recon_type" Choice(&[("weno", 1), ("muscl", 2)]), "1" "Reconstruction.";
        "weno_order" Integer(0, 7), "" "1, 3, 5 or 7.";
        "weno_eps" Positive, "" "Added to the smoothness indicators.";
        "mapped_weno" Flag, "false" "Mapped weights.";
        "wenoz" Flag, "false" "WENO-Z weights.";
        "wenoz_q" Positive, "" "Their exponent at order 7.";
        "teno" Flag, "false" "Targeted ENO weights, at order 5 or 7.";
        "teno_CT" Positive, "" "Their cut-off.";
        "mp_weno" Flag, "false" "Monotonicity-preserving bounds, at order 5.";
        "null_weights" Flag, "false" "At `riemann_extrapolation` sides, drop stencils that leave the domain.";
        "muscl_order" Choice(&[("first_order", 1), ("second_order", 2)]), "" "Order of MUSCL.";
        "muscl_lim" Choice(LIMITERS), "" "Slope limiter.";
        "muscl_eps" NotNegative, "" "Dead band of the limiter; 1e-9 up to `mc`, otherwise 1e-6.";
        "riemann_solver" Choice(&[("hll", 1), ("hllc", 2), ("lax_friedrichs", 5)]), "" "Riemann solver.";
        "wave_speeds" Choice(&[("direct", 1), ("pressure", 2)]), "1" "Wave speed estimate.";
        "avg_state" Choice(&[("roe", 1), ("arithmetic", 2)]), "" "Average state of the `pressure` estimate.";
        "low_Mach" Integer(0, 2), "0" "Low-Mach correction: 1 to the pressure, 2 to the velocity (HLLC only).";
        "weno_Re_flux" Flag, "false" "Reconstruct velocity gradients to the faces.";
        "weno_avg" Flag, "false" "Take those gradients from averaged face values.";
    }
    "Sides" {
        "bc_@%beg" Choice(CONDITIONS), "" "Condition on the low side.";
        "bc_@%end" Choice(CONDITIONS), "" "Condition on the high side.";
        "bc_@%vb1" Real, "0" "x velocity of a wall on the low side.";
        "bc_@%vb2" Real, "0" "Its y velocity.";
        "bc_@%vb3" Real, "0" "Its z velocity.";
        "bc_@%ve1" Real, "0" "x velocity of a wall on the high side.";
        "bc_@%ve2" Real, "0" "Its y velocity.";
        "bc_@%ve3" Real, "0" "Its z velocity.";
        "bc_@%isothermal_in" Flag, "false" "Hold a wall on the low side at `Twall_in`.";
        "bc_@%isothermal_out" Flag, "false" "Hold a wall on the high side at `Twall_out`.";
        "bc_@%Twall_in" Positive, "" "In K.";
        "bc_@%Twall_out" Positive, "" "In K.";
        "bc_@%grcbc_in" Flag, "false" "Drive a `subsonic_inflow` side toward the values below.";
        "bc_@%pres_in" Real, "" "Inflow pressure.";
        "bc_@%vel_in(#)" Real, "" "Inflow velocity.";
        "bc_@%alpha_rho_in(#)" Real, "" "Inflow partial densities.";
        "bc_@%alpha_in(#)" Real, "" "Inflow volume fractions.";
        "bc_@%grcbc_out" Flag, "false" "Drive a `subsonic_outflow` side toward `pres_out`.";
        "bc_@%grcbc_vel_out" Flag, "false" "Drive it toward `vel_out` too.";
        "bc_@%pres_out" Real, "" "Outflow pressure.";
        "bc_@%vel_out(#)" Real, "" "Outflow velocity.";
        "num_bc_patches" Integer(0, 100), "0" "Parts of sides that have their own condition. Later ones win.";
        "patch_bc(#)%dir" Integer(1, 3), "" "The side's axis.";
        "patch_bc(#)%loc" Choice(&[("low", -1), ("high", 1)]), "" "Which side.";
        "patch_bc(#)%type" Choice(CONDITIONS), "" "`reflective`, `extrapolation`, `slip_wall`, `no_slip_wall` or `dirichlet`.";
        "patch_bc(#)%geometry" Choice(&[("segment", 1), ("circle", 2), ("rectangle", 3)]), "" "A segment in 2D; the others in 3D.";
        "patch_bc(#)%centroid(#)" Real, "" "Centre, by axis.";
        "patch_bc(#)%length(#)" Positive, "" "Size, by axis.";
        "patch_bc(#)%radius" Positive, "" "Radius of a circle.";
    }
    "Initial state" {
        "num_patches" Integer(1, 1000), "" "Number of patches, applied in order.";
        "patch_icpp(#)%geometry" Choice(PATCH_SHAPES), "" "Shape.";
        "patch_icpp(#)%@_centroid" Real, "" "Centre.";
        "patch_icpp(#)%length_@" Positive, "" "Size of a box, or length of a cylinder along its axis.";
        "patch_icpp(#)%radius" Positive, "" "Radius.";
        "patch_icpp(#)%radii(#)" Positive, "" "Semi-axes.";
        "patch_icpp(#)%normal(#)" Real, "" "Points into a half plane or half space.";
        "patch_icpp(#)%fourier_cos(#)" Real, "0" "Modes of an outline, 1 to 10.";
        "patch_icpp(#)%fourier_sin(#)" Real, "0" "Likewise.";
        "patch_icpp(#)%modal_use_exp_form" Flag, "false" "The modes sum to ln(R/radius), not to R − radius.";
        "patch_icpp(#)%modal_clip_r_to_min" Flag, "false" "Keep R above `modal_r_min`.";
        "patch_icpp(#)%modal_r_min" NotNegative, "1e-12" "That floor.";
        "patch_icpp(#)%sph_har_coeff(#,#)" Real, "0" "Coefficient of the real harmonic (l, m), l ≤ 5.";
        "patch_icpp(#)%model_id" Integer(1, MANY), "" "Which of `stl_models` a `model` is.";
        "patch_icpp(#)%alter_patch(#)" Flag, "" "May overwrite that earlier patch. Without it, the earlier one wins.";
        "patch_icpp(#)%smoothen" Flag, "false" "Blend into patch `smooth_patch_id` with a tanh.";
        "patch_icpp(#)%smooth_patch_id" Integer(0, 1000), "" "The patch to blend into.";
        "patch_icpp(#)%smooth_coeff" Positive, "" "Sharpness of the blend, per cell.";
        "patch_icpp(#)%alpha_rho(#)" Field, "" "Partial density of each fluid.";
        "patch_icpp(#)%alpha(#)" Field, "" "Volume fraction of each fluid; 1 for a single fluid.";
        "patch_icpp(#)%vel(#)" Field, "" "Velocity.";
        "patch_icpp(#)%pres" Field, "" "Pressure.";
        "patch_icpp(#)%Y(#)" Field, "0" "Mass fraction of each species, in the mechanism's order.";
        "patch_icpp(#)%mass_fractions" Text, "" "In place of `Y`, by name, as in `O2: 0.233, N2: 0.767`. They are scaled to sum to one.";
        "patch_icpp(#)%mole_fractions" Text, "" "Likewise, by moles.";
        "patch_icpp(#)%temperature" Field, "" "With chemistry, in place of `alpha_rho(1)`; in K.";
        "patch_icpp(#)%hcid" Integer(1, 999), "" "One of MFC's built-in profiles.";
        "patch_icpp(#)%a(#)" Real, "" "Parameters of that profile.";
        "patch_icpp(#)%epsilon" Real, "" "`eps` in formulas.";
        "patch_icpp(#)%beta" Real, "" "`beta` in formulas.";
        "files_dir" Text, "" "Folder of the `prim.<i>.00.<file_extension>.dat` files that some profiles read.";
        "file_extension" Text, "" "Part of those names.";
        "mixlayer_vel_profile" Flag, "false" "Multiply each patch's x velocity by tanh(`mixlayer_vel_coef`·y).";
        "mixlayer_vel_coef" Real, "1" "That coefficient.";
        "elliptic_smoothing" Flag, "false" "Smooth the initial primitive variables.";
        "elliptic_smoothing_iters" Integer(0, 1_000_000), "" "Jacobi sweeps of that smoothing.";
    }
    "Body forces" {
        "bf_@" Flag, "false" "Accelerate the fluid by g + k·sin(w·t − p).";
        "g_@" Real, "" "In m/s².";
        "k_@" Real, "0" "In m/s².";
        "w_@" Real, "0" "In rad/s.";
        "p_@" Real, "0" "In rad.";
        "mean_dpdx(#)" Real, "0" "Mean pressure gradient along a periodic axis, in Pa/m; with a target, its first value.";
        "mean_mflux(#)" Real, "" "Steer that gradient to hold this mean mass flux in the fluid, in kg/(m² s).";
        "mean_dpdx_gain" Positive, "1" "That controller's gain, below 4/3.";
        "mean_qdot" Real, "0" "With chemistry, a uniform heat source, in W/m³; with a target, its first value.";
        "mean_temp" Positive, "" "Steer that source to hold this mass-mean temperature, in K.";
        "mean_temp_gain" Positive, "1" "That controller's gain, below 4/3.";
        "bf_spatial_support" Flag, "false" "Stir a 2D flow with eight travelling waves under a Gaussian.";
        "spatial_bf%amp" Real, "" "Amplitude of their stream function.";
        "spatial_bf%@_centroid" Real, "" "Centre of the Gaussian.";
        "spatial_bf%sigma" NotNegative, "" "Its decay rate, in 1/m².";
        "spatial_bf%conv_vel" Real, "" "Speed of the waves.";
        "spatial_bf%freq(#)" Real, "0" "Their angular frequencies.";
        "spatial_bf%phase(#)" Real, "0" "Their phases.";
    }
    "Chemistry" {
        "chemistry" Flag, "false" "The one fluid is an ideal-gas mixture.";
        "cantera_file" Text, "" "Its mechanism: beside the case, on `CANTERA_DATA`, or built in.";
        "cantera_phase" Text, "" "The phase to use; the first by default.";
        "chem_params%diffusion" Flag, "false" "Species diffusion and heat conduction.";
        "chem_params%transport_model" Choice(&[("mixture_averaged", 1), ("unity_lewis", 2)]), "1" "Diffusion model.";
        "chem_params%transport_dt" Flag, "false" "Limit a CFL step by the largest local diffusivity.";
        "chem_params%reactions" Flag, "false" "Gas-phase reactions.";
        "chem_params%integrator" Choice(&[("substeps", 1), ("stiff", 2)]), "1" "`stiff` is error-controlled and Strang-split; `substeps` is MFC's way, below.";
        "chem_params%relative_tolerance" Positive, "1e-5" "Of the stiff integrator's steps.";
        "chem_params%absolute_tolerance" Positive, "1e-12" "Likewise, as a mass fraction.";
        "chem_params%reaction_substeps" Integer(0, 1_000_000), "0" "0 puts them in the stages; more splits them off, with that many α-QSS substeps.";
        "chem_params%adap_substeps" Flag, "false" "Let each cell take more substeps as it needs.";
        "chem_params%reaction_substeps_max" Integer(0, 1_000_000), "" "The most that it may take.";
        "chem_params%gamma_method" Integer(1, 2), "1" "MFC's two ways to the same γ.";
        "surface_cantera_file" Text, "" "The surface mechanism.";
        "surface_phase" Text, "" "Its interface phase.";
    }
    "Immersed bodies" {
        "ib" Flag, "false" "There are bodies.";
        "num_ibs" Integer(0, 1_000_000), "" "How many are listed; with clouds, 0 by default.";
        "patch_ib(#)%geometry" Choice(BODY_SHAPES), "" "Shape. A cylinder lies along its own x axis, and a wing along its z axis.";
        "patch_ib(#)%@_centroid" Real, "0" "Centre; an airfoil's leading edge, or a model's origin.";
        "patch_ib(#)%radius" Positive, "" "Radius.";
        "patch_ib(#)%length_@" Positive, "" "Size along the body's own axes.";
        "patch_ib(#)%angles(#)" Real, "0" "Rotations about x, y and z, in rad; z acts first.";
        "patch_ib(#)%inside_out" Flag, "false" "The solid is all that lies outside the shape, as round a pipe.";
        "ib_flux_wall" Flag, "" "The flux wall, or MFC's ghost-cell wall. By default the flux wall, for every body, slip ones too.";
        "ib_ip_interp" Choice(&[("inverse_distance", 1), ("tsc", 2)]), "2" "Ghost-cell wall: weights of the image point.";
        "ib_wall_order" Integer(1, 2), "2" "Ghost-cell wall: order of the no-slip velocity.";
        "ib_visc_compact" Flag, "true" "Ghost-cell wall: two-point viscous gradients near bodies.";
        "ib_mass_relax" Integer(-1, MANY), "-1" "The flux wall makes no mass to relax; the ghost-cell wall refuses a positive value.";
    }
    "Surfaces: each key also serves a cloud, as `particle_cloud(#)%…`" {
        "patch_ib(#)%slip" Flag, "false" "A slip wall.";
        "patch_ib(#)%thermal_bc" Choice(&[("adiabatic", 0), ("isothermal", 1), ("energy_balance", 2), ("lumped", 3)]), "0" "Thermal condition.";
        "patch_ib(#)%Twall" Positive, "" "Temperature of an isothermal wall, or a lumped body's first one, in K.";
        "patch_ib(#)%rho_solid" Positive, "" "Density of a lumped, free or shrinking body, in kg/m³.";
        "patch_ib(#)%cp_solid" Positive, "" "Its specific heat, in J/(kg K).";
        "patch_ib(#)%emissivity" NotNegative, "0" "Its emissivity.";
        "patch_ib(#)%T_rad" Positive, "" "Temperature of what it radiates to, in K.";
        "patch_ib(#)%heat_power" Real, "0" "Power fed to it, in W (W/m in 2D).";
        "patch_ib(#)%thermal_layer" NotNegative, "0" "Thickness of an initial erfc layer round a circle or sphere, in m.";
        "patch_ib(#)%surface_reaction" Integer(0, 1), "0" "1 turns on the surface mechanism.";
        "patch_ib(#)%surface_cantera_file" Text, "" "The body's own surface mechanism; by default the case's.";
        "patch_ib(#)%surface_phase" Text, "" "Its own interface phase; by default the case's.";
        "patch_ib(#)%v_blow" NotNegative, "0" "Speed at which the wall blows, in m/s.";
        "patch_ib(#)%burn_rate_pref" NotNegative, "0" "If positive, that speed is times (p/`burn_rate_pref`)^`burn_rate_exp`.";
        "patch_ib(#)%burn_rate_exp" Real, "0" "That exponent.";
        "patch_ib(#)%inj_species" Integer(0, MANY), "0" "The species that is blown; 0 for the local gas.";
    }
    "Motion: each key of a body also serves a cloud" {
        "patch_ib(#)%moving_ibm" Choice(&[("fixed", 0), ("prescribed", 1), ("free", 2)]), "0" "It moves as it is told, or under its loads.";
        "patch_ib(#)%vel(#)" Field, "0" "Velocity; a free body's first one. A prescribed one may be a formula in `t`.";
        "patch_ib(#)%angular_vel(#)" Field, "0" "Likewise about x, y and z, in rad/s. A fixed circle's or sphere's surface spins in place.";
        "patch_ib(#)%mass" Positive, "" "Of a free or shrinking body, or of each particle, in kg (kg/m in 2D), unless it has `rho_solid`.";
        "patch_ib(#)%min_radius" Positive, "" "A circle or sphere shrinks as it gives off mass, and is inert from this radius on.";
        "collision_model" Choice(&[("off", 0), ("soft_sphere", 1)]), "0" "Free circles and spheres bounce off bodies, and off sides that are walls.";
        "coefficient_of_restitution" Positive, "" "The speed after a collision over that before, up to 1.";
        "collision_time" Positive, "" "How long a collision lasts, in s.";
        "ib_coefficient_of_friction" NotNegative, "0" "Of sliding contacts.";
    }
    "Particle clouds" {
        "num_particle_clouds" Integer(0, 10_000), "0" "Clouds of circles or spheres, which are numbered after the listed bodies.";
        "particle_cloud(#)%packing_method" Choice(&[("random", 1), ("lattice", 2)]), "" "At random, or hexagonal in 2D and face-centred in 3D.";
        "particle_cloud(#)%num_particles" Integer(1, super::clouds::MOST_PARTICLES as i64), "" "How many.";
        "particle_cloud(#)%radius" Positive, "" "Their radius.";
        "particle_cloud(#)%@_centroid" Real, "0" "Centre of the box that holds their centres.";
        "particle_cloud(#)%length_@" NotNegative, "" "Its size.";
        "particle_cloud(#)%min_spacing" NotNegative, "0" "The least gap between two of them. Periodic images and other bodies are not avoided.";
        "particle_cloud(#)%seed" Integer(i32::MIN as i64, MANY), "0" "Of the random places.";
        "particle_cloud(#)%list_file" Text, "" "In place of a packing, a CSV file with the columns x, y, in 3D z, `radius` unless the cloud has one, and optionally `velocity_x`….";
        "particle_cloud(#)%list_checksum" Integer(0, u32::MAX as i64), "" "A run records it. If it is given, the file's particles must have it.";
    }
    "Airfoils, models and images" {
        "patch_ib(#)%airfoil_id" Integer(1, MANY), "" "Which `ib_airfoil` an `airfoil` or `wing` is.";
        "ib_airfoil(#)%c" Positive, "" "Chord of a NACA four-digit section.";
        "ib_airfoil(#)%t" Positive, "" "Its thickness, over the chord.";
        "ib_airfoil(#)%m" Real, "0" "Its greatest camber, over the chord.";
        "ib_airfoil(#)%p" NotNegative, "0" "Where that is, over the chord.";
        "patch_ib(#)%model_id" Integer(1, MANY), "" "Which of `stl_models` a `model` or `flat_model` is.";
        "num_stl_models" Integer(0, 1_000_000), "" "How many there are.";
        "stl_models(#)%model_filepath" Text, "" "An STL or OBJ file.";
        "stl_models(#)%model_scale(#)" Real, "1" "Scale along each axis, about the centre of the model's box.";
        "stl_models(#)%model_translate(#)" Real, "0" "Shift after that.";
        "stl_models(#)%model_threshold" NotNegative, "0.9" "Solid above this winding number. Holes are closed, so all values below 1 agree.";
        "stl_models(#)%model_checksum" Integer(0, u32::MAX as i64), "" "A run records it. If it is given, the file's triangles must have it.";
        "patch_ib(#)%image_file" Text, "" "For `voxels`: a .tif, .raw or .dat file, a folder of TIFF slices, or a series such as `slice_*.tif`.";
        "patch_ib(#)%voxel_size" Positive, "" "Side of a voxel.";
        "patch_ib(#)%voxel_size(#)" Positive, "" "In its place, along one axis.";
        "patch_ib(#)%image_origin(#)" Real, "" "The image's lowest corner; by default the domain's.";
        "patch_ib(#)%image_threshold" Real, "0.5" "Values from this one upward are `above`.";
        "patch_ib(#)%image_solid" Choice(&[("above", 1), ("below", 2)]), "\"above\"" "Which values are solid.";
        "patch_ib(#)%image_size(#)" Integer(1, MANY), "" "Voxels of a .raw file along each axis.";
        "patch_ib(#)%image_type" Choice(SAMPLES), "\"uint8\"" "Its samples, which are little-endian.";
        "patch_ib(#)%image_checksum" Integer(0, u32::MAX as i64), "" "A run records it. If it is given, the image's solid voxels must have it.";
    }
    "Output" {
        "ib_force_stride" Integer(1, MANY), "1" "Steps between rows of the bodies' histories.";
        "ib_surface_wrt" Flag, "false" "With `--text`, write each save's surface records.";
        "prim_vars_wrt" Flag, "false" "With `--text`, write primitive variables in 2D and 3D too.";
        "precision" Choice(&[("single", 1), ("double", 2)]), "2" "Precision of the saves.";
        "save_fields" Text, "" "The fields that saves hold, separated by spaces; all by default.";
        "c_wrt" Flag, "false" "Save `sound_speed`.";
        "mach_wrt" Flag, "false" "Save `mach_number`.";
        "omega_wrt(#)" Flag, "false" "Save that component of the vorticity, as `vorticity_x`…, if the grid has it.";
        "qm_wrt" Flag, "false" "Save `q_criterion`.";
        "schlieren_wrt" Flag, "false" "Save `density_gradient`, the size of ∇ρ.";
        "heat_release_wrt" Flag, "false" "Save the gas reactions' `heat_release`.";
        "statistics_start" NotNegative, "" "From this time on, keep running means and variances, as `mean_<field>` and `variance_<field>`.";
        "probe_wrt" Flag, "false" "Record the probes at every step.";
        "num_probes" Integer(0, 10_000), "" "How many.";
        "probe(#)%@" Real, "" "Position.";
        "fd_order" Integer(1, 4), "2" "Order of the differences in a 3D probe's acceleration: 1, 2 or 4.";
    }
}

/// When a parameter asks for a feature.
#[derive(Clone, Copy)]
pub enum Asks {
    /// Unless it is false or zero.
    IfSet,
    IfAnyOf(&'static [i64]),
    IfNamed(&'static [&'static str]),
}

use Asks::*;

/// MFC's features that fluxwall lacks, by the parameters that ask for them.
#[rustfmt::skip]
pub const LACKING: &[(&str, Asks, &str)] = &[
    ("acoustic_source", IfSet, "acoustic sources"),
    ("bubbles_euler", IfSet, "Euler-Euler bubbles"),
    ("bubbles_lagrange", IfSet, "Lagrangian bubbles"),
    ("model_eqns", IfAnyOf(&[1]), "the gamma-law model"), ("model_eqns", IfNamed(&["gamma_law"]), "the gamma-law model"),
    ("model_eqns", IfAnyOf(&[3]), "the 6-equation model"), ("model_eqns", IfNamed(&["6eq"]), "the 6-equation model"),
    ("model_eqns", IfAnyOf(&[4]), "the 4-equation model"), ("model_eqns", IfNamed(&["4eq"]), "the 4-equation model"),
    ("relax", IfSet, "phase change"),
    ("surface_tension", IfSet, "surface tension"),
    ("hypoelasticity", IfSet, "elasticity"), ("hyperelasticity", IfSet, "elasticity"),
    ("cont_damage", IfSet, "continuum damage"),
    ("mhd", IfSet, "MHD"), ("riemann_solver", IfAnyOf(&[4]), "MHD"), ("riemann_solver", IfNamed(&["hlld"]), "MHD"),
    ("relativity", IfSet, "relativity"),
    ("igr", IfSet, "IGR"),
    ("int_comp", IfSet, "THINC interface compression"),
    ("fluid_pp(#)%non_newtonian", IfSet, "non-Newtonian fluids"),
    ("reactive_burn", IfSet, "reactive burn of condensed fluids"),
    ("synthetic_turbulence", IfSet, "synthetic turbulence"),
    ("perturb_flow", IfSet, "random perturbations"), ("perturb_sph", IfSet, "random perturbations"),
    ("mixlayer_perturb", IfSet, "random perturbations"), ("simplex_perturb", IfSet, "random perturbations"),
    ("old_grid", IfSet, "patching an earlier run's state"), ("old_ic", IfSet, "patching an earlier run's state"),
    ("bc_@%beg", IfAnyOf(&[-13, -14]), "3D cylindrical grids"), ("bc_@%end", IfAnyOf(&[-13, -14]), "3D cylindrical grids"),
    ("patch_icpp(#)%geometry", IfAnyOf(&[17, 18, 19]), "spiral and annular bubble patches"),
    ("ib_second_order_vel", IfSet, "the bilinear ghost-cell wall"),
];

/// Parameters that change nothing here: they tune a feature that is off, or MFC's build and post-processing.
/// A final `*` stands for any ending.
#[rustfmt::skip]
pub const INERT: &[&str] = &[
    "acoustic(#)%*", "num_source", "bub_pp%*", "lag_*", "bubble_model", "polytropic", "polydisperse", "thermal", "nb",
    "poly_sigma", "qbmm", "dist_type", "sigR", "sigV", "rhoRV", "adv_n", "adap_dt", "adap_dt_tol", "adap_dt_max_iters",
    "pi_fac", "pref", "rhoref", "R0ref", "Ca", "Web", "Re_inv", "relax_model", "palpha_eps", "ptgalpha_eps", "sigma",
    "alpha_bar", "cont_damage_s", "tau_star", "Bx0", "hyper_cleaning*", "igr_*", "num_igr_*", "alf_factor", "ic_beta",
    "ic_eps", "rburn%*", "synth_*", "turb_pos(#,#)", "num_turbulent_sources", "simplex_params%*", "perturb_flow_*",
    "perturb_sph_fluid", "fluid_rho(#)", "mixlayer_perturb_*", "t_step_old", "n_start_old", "g0_ic", "p0_ic",
    "normFac", "normMag", "interface_file", "fluid_pp(#)%qvp", "fluid_pp(#)%G", "fluid_pp(#)%K", "fluid_pp(#)%nn",
    "fluid_pp(#)%hb_m", "fluid_pp(#)%tau0", "fluid_pp(#)%mu_min", "fluid_pp(#)%mu_max", "fluid_pp(#)%mu_bulk",
    "patch_icpp(#)%r0", "patch_icpp(#)%v0", "patch_icpp(#)%p0", "patch_icpp(#)%m0", "patch_icpp(#)%B@",
    "patch_icpp(#)%tau_e(#)", "patch_icpp(#)%cf_val", "patch_icpp(#)%non_axis_sym",
    "patch_icpp(#)%rho", "patch_icpp(#)%gamma", "patch_icpp(#)%pi_inf", "patch_icpp(#)%cv", "patch_icpp(#)%qv",
    "patch_icpp(#)%qvp", "$schema",
    "ib_neighborhood_radius",
    "many_ib_patch_parallelism", "ib_ip_min_dist", "case_dir", "cfl_dt", "format",
    "parallel_io", "file_per_process", "rdma_mpi", "nv_uvm_*", "t_step_print", "down_sample", "sim_data", "flux_lim",
    "output_partial_domain", "@_output%beg", "@_output%end", "schlieren_alpha(#)", "num_integrals", "integral(#)%*",
    "integral_wrt", "ib_state_wrt", "ib_heat_wrt", "ib_force_wrt", "cons_vars_wrt", "rho_wrt", "E_wrt", "pres_wrt",
    "cf_wrt", "fft_wrt", "gamma_wrt", "heat_ratio_wrt", "pi_inf_wrt", "pres_inf_wrt", "liutex_wrt",
    "alpha_wrt", "alpha_wrt(#)", "alpha_rho_wrt(#)", "alpha_rho_e_wrt(#)", "mom_wrt(#)", "vel_wrt(#)",
    "flux_wrt(#)", "chem_wrt_T", "chem_wrt_Y(#)",
];

pub fn all() -> impl Iterator<Item = &'static Parameter> {
    static OF_CLOUDS: LazyLock<Vec<Parameter>> = LazyLock::new(|| {
        let surfaces = GROUPS.iter().filter(|(title, _)| title.contains("serves a cloud")).flat_map(|(_, own)| *own);
        surfaces
            .filter(|own| own.key.starts_with("patch_ib"))
            .map(|own| Parameter { key: own.key.replace("patch_ib", "particle_cloud").leak(), ..*own })
            .collect()
    });
    GROUPS.iter().flat_map(|(_, parameters)| *parameters).chain(OF_CLOUDS.iter())
}

/// The value that a parameter takes if it is not given; null if there is none.
pub fn default(key: &str) -> serde_json::Value {
    let declared = all().find(|parameter| super::keys::canonical(parameter.key, key).is_some());
    declared.and_then(|parameter| serde_json::from_str(parameter.default).ok()).unwrap_or_default()
}

/// Whether a parameter gives a stored state its meaning: the grid, the equation of state and the bodies' shapes;
/// and their masses, if some body `moves`.
pub fn is_fixed_on_restart(key: &str, moves: bool) -> bool {
    #[rustfmt::skip]
    const OTHERS: &[&str] = &[
        "num_fluids", "chemistry", "fluid_pp(#)%gamma", "fluid_pp(#)%pi_inf", "fluid_pp(#)%qv", "ib", "num_ibs",
        "patch_ib(#)%geometry", "patch_ib(#)%@_centroid", "patch_ib(#)%radius", "patch_ib(#)%length_@",
        "patch_ib(#)%angles(#)", "patch_ib(#)%inside_out", "patch_ib(#)%slip", "patch_ib(#)%thermal_bc", "ib_flux_wall",
        "patch_ib(#)%airfoil_id", "ib_airfoil(#)%*", "patch_ib(#)%model_id", "stl_models(#)%model_scale(#)",
        "stl_models(#)%model_translate(#)", "stl_models(#)%model_checksum", "patch_ib(#)%voxel_size*",
        "patch_ib(#)%image_origin(#)", "patch_ib(#)%image_size(#)", "patch_ib(#)%image_checksum", "num_particle_clouds",
        "particle_cloud(#)%packing_method", "particle_cloud(#)%num_particles", "particle_cloud(#)%radius",
        "particle_cloud(#)%@_centroid", "particle_cloud(#)%length_@", "particle_cloud(#)%min_spacing",
        "particle_cloud(#)%seed", "particle_cloud(#)%list_checksum", "particle_cloud(#)%slip",
        "particle_cloud(#)%thermal_bc", "patch_ib(#)%moving_ibm", "particle_cloud(#)%moving_ibm", "patch_ib(#)%mass",
        "particle_cloud(#)%mass", "patch_ib(#)%min_radius", "particle_cloud(#)%min_radius",
    ];
    let grid = GROUPS[0].1.iter().map(|parameter| parameter.key);
    (moves && key.ends_with("%rho_solid"))
        || grid.chain(OTHERS.iter().copied()).any(|pattern| super::keys::canonical(pattern, key).is_some())
}

impl Kind {
    /// What a value must be, in words.
    pub fn describe(self) -> String {
        match self {
            Flag => "`true` (`\"T\"`) or `false` (`\"F\"`)".to_owned(),
            Integer(least, most) if most >= MANY => format!("an integer from {least}"),
            Integer(least, most) => format!("an integer from {least} to {most}"),
            Real => "a number".to_owned(),
            Positive => "a positive number".to_owned(),
            NotNegative => "a number from 0".to_owned(),
            Field => "a number or formula".to_owned(),
            Text => "text".to_owned(),
            Choice(names) => {
                names.iter().map(|(name, code)| format!("`{name}` ({code})")).collect::<Vec<_>>().join(", ")
            }
        }
    }
}

/// The tables of `docs/parameters.md`.
pub fn reference() -> String {
    let row = |p: &Parameter| format!("| `{}` | {} | {} | {} |\n", p.key, p.kind.describe(), p.default, p.meaning);
    let table = |(title, parameters): &(&str, &[Parameter])| {
        format!(
            "\n## {title}\n\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n{}",
            parameters.iter().map(row).collect::<String>()
        )
    };
    GROUPS.iter().map(table).collect()
}
